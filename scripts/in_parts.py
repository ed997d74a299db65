"""The flags of the scripts that run a model in parts."""

import time
from argparse import ArgumentParser
from collections.abc import Callable


def parts_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--model")
    parser.add_argument("--minutes", type=float, default=float("inf"))
    return parser


def stop_after(minutes: float) -> Callable[[], bool]:
    deadline = time.monotonic() + 60 * minutes
    return lambda: time.monotonic() > deadline
