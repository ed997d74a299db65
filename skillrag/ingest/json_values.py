"""JSON and JSON Lines, told apart by their content: files are often named for the wrong one."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import ijson

from skillrag.errors import SkillRagError, parsing
from skillrag.ingest import limits
from skillrag.ingest.opening import open_text, suffix_of
from skillrag.ingest.record import OnFault, refuse

# Files joined end to end keep their byte-order marks.
_START = re.compile(r"[^\s\ufeff]")
_TWO_LINES = re.compile(r"\s*\{.*\}[ \t]*\n[\s\ufeff]*\{")
_LAST_COMMA = re.compile(r",(?=\s*\]\s*\Z)")
_decoder = json.JSONDecoder(strict=False)


def json_values(path: Path, on_fault: OnFault = refuse) -> Iterator[tuple[str, Any]]:
    """Each value with its place. The items of a top-level array count as values."""
    most = limits.RECORD_CHARACTERS
    with open_text(path, limits.DATA_BYTES) as stream:
        are_lines = _TWO_LINES.match(stream.read(100) + stream.readline(most) + stream.read(100))
        if not are_lines and on_fault is not refuse:
            stream.seek(0)
            are_lines = _after_broken_line(stream)
        stream.seek(0)
        read = stream.readline if are_lines else stream.read
        for line, text in enumerate(iter(lambda: read(most + 1), ""), 1):
            if len(text) <= most and are_lines:
                try:
                    yield from _values(text, line)
                except SkillRagError as error:
                    on_fault(error)
            elif len(text) <= most:
                yield from _values(_LAST_COMMA.sub("", text), line)
            elif not are_lines and text.lstrip().startswith("["):
                stream.seek(0)
                blocks = ijson.from_iter(iter(lambda: stream.read(limits.MB).encode(), b""))
                with parsing("JSON"):
                    yield from _numbered(ijson.items(blocks, "item", use_float=True))
            else:
                is_one = suffix_of(path) == ".json" and not are_lines
                raise SkillRagError(
                    f"the value at line {line} is over {most:,} characters, the limit for one "
                    f"record: {'save the file as JSON Lines' if is_one else 'split the record'}."
                )


def _after_broken_line(stream: IO[str]) -> re.Match[str] | None:
    """A log that was rotated, or cut with `tail`, begins with the end of a line."""
    first, second = (stream.readline(limits.RECORD_CHARACTERS) for _ in range(2))
    return None if first.strip() in ("[", "") else re.fullmatch(r"\{.*\}\s*", second)


def _values(text: str, line: int) -> Iterator[tuple[str, Any]]:
    """The values in a text that starts on this line. Tools such as jq print one after another."""
    first, start, end = line, 0, 0
    while found := _START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _decoder.raw_decode(text, start)
        except (RecursionError, ValueError) as error:
            line = first + text.rstrip().count("\n", 0, getattr(error, "pos", start))
            why = getattr(error, "msg", "nested too deeply, or too long a number")
            raise SkillRagError(f"line {line} is not valid JSON ({why.lower()}).") from error
        yield from _numbered(value) if isinstance(value, list) else [(f"line {line}", value)]


def _numbered(items: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"item {number}", item) for number, item in enumerate(items, 1))
