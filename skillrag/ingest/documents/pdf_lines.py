"""A PDF's page as lines in reading order.

LiteParse finds the page's blocks: columns, headings and tables. It drops some text and flattens
superscripts, so the words come from PDFium, and each is placed in the block that it stands in.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from skillrag.ingest.documents.grids import Cell, table_lines
from skillrag.ingest.documents.pdf_words import Stroke, Word, page_words, with_fields
from skillrag.ingest.notation import subscript, superscript
from skillrag.ingest.wrapping import flowed


@dataclass(slots=True)
class Line:
    text: str
    block: int
    left: float
    right: float
    baseline: float
    size: float
    pitch: float = 0
    """The width of a character in a line of code, and otherwise 0."""
    level: int = 0
    """Its level, if it is set as a heading."""
    is_row: bool = False
    is_full: bool = False
    """Whether it reaches the margin, so that its sentence may go on in the next line."""


def page_lines(page: Any, layout: Any) -> list[Line]:
    """`page` is PDFium's, and `layout` is LiteParse's reading of it."""
    words = with_fields(page_words(page, _strokes(layout)), layout.form_fields or [])
    blocks = [it for it in layout.blocks or [] if it.bbox and it.kind not in ("rule", "figure")]
    lines: list[Line] = []
    for number, held in sorted(_placed(words, blocks).items()):
        block = blocks[number] if blocks else None
        written = [_line(run, number) for run in _runs(held)]
        if block and block.kind == "table" and (rows := _table(block, held, written)):
            lines += [replace(written[0], text=row, pitch=0, is_row=True) for row in rows]
            continue
        for line in written:
            line.level = block.level if block and block.kind == "heading" else 0
        lines += written
    for line in lines:
        near = [it for it in lines if it.block == line.block]
        near = near if len(near) > 2 else [it for it in lines if abs(it.left - line.left) < 30]
        margin = max(it.right for it in near)
        line.is_full = len(line.text) >= 12 and line.right >= margin - (margin - line.left) / 4
    return lines


def _placed(words: Sequence[Word], blocks: Sequence[Any]) -> dict[int, list[Word]]:
    """The words of each block. One that stands in none stays with the word before it."""
    boxes = sorted(enumerate(it.bbox for it in blocks), key=lambda it: it[1].width * it[1].height)
    placed: dict[int, list[Word]] = {}
    number = 0
    for word in words:
        number = next((at for at, box in boxes if _holds(box, word)), number)
        placed.setdefault(number, []).append(word)
    return placed


def _runs(words: Sequence[Word]) -> Iterator[list[Word]]:
    """The words that share a line."""
    run, largest = [words[0]], words[0]
    for word in words[1:]:
        if abs(word.baseline - largest.baseline) > 0.65 * max(word.size, largest.size):
            yield run
            run, largest = [], word
        run.append(word)
        largest = max(largest, word, key=lambda it: it.size)
    yield run


def _line(words: list[Word], block: int) -> Line:
    main = max(words, key=lambda word: (round(word.size), len(word.text)))
    is_code = all(word.is_monospace for word in words)
    pitch = (main.right - main.left) / len(main.text) if is_code else 0

    def style(word: Word) -> tuple[int, bool]:
        rise = (main.baseline - word.baseline) / main.size if word.size < 0.9 * main.size else 0
        return 1 if rise > 0.2 else -1 if rise < -0.1 else 0, word.is_struck

    text, edge = "", words[0].left
    for (rise, is_struck), run in groupby(words, style):
        piece = ""
        for word in run:
            gap = word.left - edge
            # PDFium also puts a space where only the baseline changes.
            touches = abs(gap) < 0.12 * main.size and (rise or not piece)
            spaces = max(round(gap / pitch), 1) if pitch > 1 else 1
            piece += " " * spaces * (word.is_spaced and not touches) + word.text
            edge = word.right
        if rise:
            piece = superscript(text, piece) if rise > 0 else subscript(text, piece)
        # Marked and not dropped: a chart's grid line may cross a label.
        text += piece.replace(piece.strip(), f"~~{piece.strip()}~~") if is_struck else piece
    return Line(text.strip(), block, words[0].left, edge, main.baseline, main.size, pitch)


def _table(block: Any, words: list[Word], lines: list[Line]) -> list[str]:
    """Its rows, or none if it is a box around text or its cells lack some of its words."""
    rows = [row for row in (block.header, *block.rows) if row]
    in_cells = _letters(cell.text for row in rows for cell in row)
    columns = {at for row in rows for at, cell in enumerate(row) if cell.text.strip()}
    if (
        len(columns) < 2
        or _letters(word.text for word in words) - in_cells
        or all(it.pitch for it in lines)
    ):
        return []
    cells = [[Cell(_cell_text(cell, words), row is block.header) for cell in row] for row in rows]
    return list(table_lines(cells))


def _cell_text(cell: Any, words: list[Word]) -> str:
    """From PDFium's words, which keep superscripts, where they are the same as LiteParse's."""
    held = [it for it in words if _holds(cell.bbox, it)] if cell.bbox else []
    if not held or _letters(it.text for it in held) != _letters([cell.text]):
        return " ".join(cell.text.split())
    return flowed("\n".join(_line(run, 0).text for run in _runs(held)))


def _holds(box: Any, word: Word) -> bool:
    x, y = (word.left + word.right) / 2, word.baseline - word.size / 4
    return bool(box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height)


def _letters(texts: Iterable[str]) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKC", "".join(texts))))


def _strokes(layout: Any) -> list[Stroke]:
    """Lines that may strike text out, whether they are drawn or added by a reviewer."""
    drawn = layout.vector_graphics.lines if layout.vector_graphics else []
    notes = (it for it in layout.annotations or [] if it.subtype.lower() == "strikeout")
    boxes = (box for it in notes for box in it.quadpoint_rects or [it.rect] if box)
    return [
        *(
            (min(it.x1, it.x2), max(it.x1, it.x2), it.y1)
            for it in drawn
            if abs(it.y1 - it.y2) < 0.5
        ),
        *((box.x, box.x + box.width, box.y + box.height / 2) for box in boxes),
    ]
