"""The `skillrag` command."""

import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout

from skillrag.errors import CheckFailedError, one_line


def main(argv: Sequence[str] | None = None) -> int:
    try:
        # Imported here, so that Ctrl+C during the imports ends as quietly as later.
        from skillrag.cli.commands import parser
        from skillrag.storage.home import sweep_scratch

        _pipe_in_utf8()
        arguments = parser().parse_args(argv)
        sweep_scratch()
        if arguments.json:
            _run_for_json(arguments)
        else:
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader left, as `head` does.
        _give_up_output()
        return 141
    except Exception as error:
        if os.environ.get("SKILLRAG_DEBUG"):
            raise
        try:
            sys.stdout.flush()
        except OSError:
            _give_up_output()
        print(f"skillrag: {one_line(error)}", file=sys.stderr)
        return 1
    return 0


def _run_for_json(arguments: Namespace) -> None:
    try:
        # What a command prints for people becomes progress, and the output stays pure JSON.
        with redirect_stdout(sys.stderr):
            result = arguments.run(arguments)
    except CheckFailedError as failed:
        print(json.dumps(failed.result, indent=2))
        raise
    print(json.dumps(result, indent=2))


def _pipe_in_utf8() -> None:
    """On Windows a pipe or a file gets the local code page, which lacks most alphabets."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _give_up_output() -> None:
    """Or Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
