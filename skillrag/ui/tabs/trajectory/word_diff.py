"""One query against the one before, word by word."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

import regex

# Chinese and Japanese have no spaces, so each of their characters stands alone.
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"(?:[{_CJK}]|[^\s{_CJK}]+)\s*")
_EDGES = regex.compile(r"^\W+|\W+$")


@dataclass(frozen=True)
class Piece:
    change: Literal["same", "added", "removed"]
    text: str


def word_diff(before: str, after: str) -> list[Piece]:
    """Case and the punctuation around a word are no change, as they are none to a search."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    pieces = []
    matcher = SequenceMatcher(None, _keys(old), _keys(new), autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind in ("delete", "replace"):
            pieces.append(Piece("removed", "".join(old[old_start:old_end])))
        if kind != "delete":
            text = "".join(new[new_start:new_end])
            pieces.append(Piece("same" if kind == "equal" else "added", text))
    return pieces


def _keys(words: list[str]) -> list[str]:
    return [_EDGES.sub("", word).casefold() for word in words]
