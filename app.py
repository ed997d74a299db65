"""The entry point for hosts that run `python app.py`."""

from skillrag.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["serve"]))
