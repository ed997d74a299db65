"""The entry point for hosts that run `python app.py`. It takes the flags of `skillrag serve`."""

import sys

from skillrag.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["serve", *sys.argv[1:]]))
