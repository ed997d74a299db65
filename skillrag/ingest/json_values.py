"""JSON, read a value at a time.

One reader serves a JSON array, JSON Lines and values printed one after another, because files
are often named for the wrong one, and a publisher's array can be too large to load whole.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.opening import open_text

_BLOCK = 1 << 20
# Files joined end to end keep their byte-order marks.
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_decoder = json.JSONDecoder(strict=False)


def json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """Each value with its place. The items of a top-level array count as values."""
    with open_text(path, limits.DATA_BYTES) as stream:
        cursor = _Cursor(stream)
        while start := cursor.peek():
            if start == "[":
                yield from _items(cursor)
            else:
                yield f"line {cursor.line}", cursor.value()


def _items(cursor: "_Cursor") -> Iterator[tuple[str, Any]]:
    cursor.step()
    number = 0
    while cursor.peek() != "]":
        number += 1
        yield f"item {number}", cursor.value()
        if cursor.peek() == ",":
            cursor.step()
        elif cursor.peek() != "]":
            raise SkillRagError(f"line {cursor.line} is not valid JSON (expecting ',' or ']').")
    cursor.step()


class _Cursor:
    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._text, self._at = stream, "", 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._read_more():
                return ""
        self._move(found.start())
        return found.group()

    def step(self) -> None:
        self._move(self._at + 1)

    def value(self) -> Any:
        while True:
            try:
                value, end = _decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._at, error.pos)
                # Only a fault at the very end of what was read can be cured by reading on.
                cut_short = error.pos > len(self._text) - 16 or "Unterminated" in error.msg
                if cut_short and self._read_more():
                    continue
                where = f"line {line}"
                if line != self.line:
                    where = f"the value from line {self.line} to line {line}"
                why = error.msg.removesuffix(" at").removesuffix(" starting").lower()
                raise SkillRagError(f"{where} is not valid JSON ({why}).") from error
            except (RecursionError, ValueError) as error:
                raise SkillRagError(
                    f"line {self.line} is nested too deeply or holds too long a number."
                ) from error
            # A number near the end of a block may go on in the next.
            if end < len(self._text) - 2 or not self._read_more():
                self._move(end)
                return value

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > limits.RECORD_CHARACTERS:
            raise SkillRagError(
                f"the value at line {self.line} is over {limits.RECORD_CHARACTERS / limits.MB:,g} "
                "MB, the limit for one record: save the file as JSON Lines."
            )
        # Doubling keeps the cost of parsing a large value again and again linear.
        more = self._stream.read(max(_BLOCK, held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
