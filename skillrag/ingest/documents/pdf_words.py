"""The words on a PDF's page and where they stand, in points from its top left corner."""

import ctypes
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import pypdfium2.raw as pdfium

from skillrag.ingest.code import MONOSPACE

Point = tuple[float, float]
Stroke = tuple[float, float, float]
"""A level line: its left end, its right end and its height on the page."""

UNKNOWN = "\ufffd"
# PDFium's marks for a hyphen at the end of a line.
_HYPHENS = (0x02, 0xFFFE)


@dataclass(slots=True)
class Word:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_monospace: bool = False
    is_spaced: bool = True
    """False where it goes on from the word before it, as a superscript does."""
    is_struck: bool = False


def page_words(page: Any, strokes: Sequence[Stroke]) -> list[Word]:
    """In the order in which they are drawn. A word ends where its baseline or a stroke does."""
    turned, x, y = _viewpoint(page), ctypes.c_double(), ctypes.c_double()

    @cache
    def crossing(baseline: float) -> list[Stroke]:
        return [stroke for stroke in strokes if 1.5 < baseline - stroke[2] < 5]

    words: list[Word] = []
    with closing(page.get_textpage()) as textpage:
        text, run, start, state, is_spaced = textpage.raw, "", 0, (0.0, False), True
        codes = (pdfium.FPDFText_GetUnicode(text, at) for at in range(textpage.count_chars()))
        for at, character in enumerate([*map(_character, codes), " "]):
            now = state
            if not character.isspace():
                pdfium.FPDFText_GetCharOrigin(text, at, x, y)
                left, baseline = turned((x.value, y.value))
                now = baseline, any(a - 1 < left < b - 1 for a, b, _ in crossing(baseline))
            has_moved = abs(now[0] - state[0]) > 0.5 or now[1] != state[1]
            # Each letter of slanted or vertical text has a baseline of its own.
            if run and (character.isspace() or (has_moved and _is_level(text, at, page))):
                words.append(_word(text, run, start, at - 1, turned, *state, is_spaced))
                run, is_spaced = "", False
            if character.isspace():
                is_spaced = True
            else:
                start, run, state = start if run else at, run + character, now
    return words


def with_fields(words: list[Word], fields: Sequence[Any]) -> list[Word]:
    """A form's values, each beside its label: after it, or before it for a box to tick."""
    for field in fields:
        is_box = field.checked is not None and field.type != "text"
        value = ("[x]" if field.checked else "[ ]") if is_box else field.value
        if not value or not (box := field.rect):
            continue
        row = [at for at, it in enumerate(words) if -3 < it.baseline - box.y < box.height + 5]
        before = [at for at in row if words[at].right <= box.x + 5]
        after = [at for at in row if words[at].left >= box.x + box.width - 2]
        if is_box and after:
            at = min(after, key=lambda at: words[at].left)
            words.insert(at, replace(words[at], text=value, is_monospace=False))
        elif before:
            at = max(before, key=lambda at: (words[at].right, at))
            words.insert(at + 1, replace(words[at], text=value, is_monospace=False, is_spaced=True))
        else:
            named = f"{field.alternate_name or field.name or field.id}: {value}"
            at = sum(it.baseline < box.y for it in words)
            words.insert(at, Word(named, box.x, box.x + box.width, box.y + box.height, 10))
    return words


@lru_cache(maxsize=4096)
def _character(code: int) -> str:
    if code in _HYPHENS:
        return "-"
    # A font that does not say what its glyphs mean gives their numbers instead.
    return chr(code) if 32 <= code < 0x110000 or code in (9, 10, 13) else UNKNOWN


def _word(
    text: Any,
    run: str,
    first: int,
    last: int,
    turned: Callable[[Point], Point],
    baseline: float,
    is_struck: bool,
    is_spaced: bool,
) -> Word:
    box, matrix, edges = pdfium.FS_RECTF(), pdfium.FS_MATRIX(), []
    for at in (first, last):
        pdfium.FPDFText_GetLooseCharBox(text, at, box)
        edges += [turned((box.left, box.top))[0], turned((box.right, box.bottom))[0]]
    pdfium.FPDFText_GetMatrix(text, first, matrix)
    size = abs(pdfium.FPDFText_GetFontSize(text, first)) * math.hypot(matrix.c, matrix.d) or 10
    font = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetFontInfo(text, first, font, len(font), None)
    # PDFium gives a character outside the basic plane as two halves.
    run = (
        run if run.isascii() else run.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )
    is_monospace = _is_monospace(font.value)
    return Word(run, min(edges), max(edges), baseline, size, is_monospace, is_spaced, is_struck)


@lru_cache(maxsize=256)
def _is_monospace(font: bytes) -> bool:
    return bool(MONOSPACE.search(font.decode(errors="replace")))


def _is_level(text: Any, at: int, page: Any) -> bool:
    angle = pdfium.FPDFText_GetCharAngle(text, at) + math.radians(page.get_rotation())
    return abs(math.sin(angle)) < 0.02


def _viewpoint(page: Any) -> Callable[[Point], Point]:
    """From the file's coordinates to those of the page as it is shown."""
    left, bottom, right, top = page.get_bbox()
    turns: dict[int, Callable[[Point], Point]] = {
        0: lambda at: (at[0] - left, top - at[1]),
        90: lambda at: (at[1] - bottom, at[0] - left),
        180: lambda at: (right - at[0], at[1] - bottom),
        270: lambda at: (top - at[1], right - at[0]),
    }
    return turns[page.get_rotation()]
