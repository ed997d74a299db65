"""A document's table as text: a row a line, so that a chunk needs no header row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile, zip_longest

from skillrag.ingest.headers import joined_names, two_row_header

_LABEL = re.compile(r"[^\d.:]{1,40}")
_MOST_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Cell:
    text: str
    is_header: bool = False
    is_bold: bool = False
    columns: int = 1
    rows: int = 1


def table_lines(rows: Sequence[Sequence[Cell]]) -> Iterator[str]:
    """Each cell after its column's name. Without a header, empty cells keep their place."""
    grid = [row for row in _spread(rows) if any(cell.text for cell in row)]
    while len(grid) > 1 and _is_banner(grid[0]):
        yield grid.pop(0)[0].text
    names, depth = _header(grid)
    for row in grid[depth:]:
        if _is_banner(row):
            yield row[0].text
        elif names:
            pairs = zip_longest(names, (cell.text for cell in row), fillvalue="")
            # A header that spans several columns names their cells together.
            named = groupby((pair for pair in pairs if pair[1]), key=lambda pair: pair[0])
            values = ((name, " | ".join(text for _, text in run)) for name, run in named)
            yield "; ".join(f"{name}: {text}" if name else text for name, text in values)
        else:
            yield " | ".join(cell.text for cell, _ in groupby(row)).strip()
    columns = zip_longest(
        *([cell.text for cell in row] for row in grid[depth:] if not _is_banner(row))
    )
    if unused := [
        name for name, cells in zip_longest(names, columns) if name and not any(cells or ())
    ]:
        yield f"Empty: {', '.join(unused)}"


def _spread(rows: Sequence[Sequence[Cell]]) -> Iterator[list[Cell]]:
    """The rows, with a merged cell standing in every place that it covers."""
    above: dict[int, tuple[Cell, int]] = {}
    for number, row in enumerate(rows):
        above = {at: held for at, held in above.items() if held[1] > number}
        at = 0
        for cell in row:
            while at in above:
                at += 1
            for _ in range(max(1, min(cell.columns, _MOST_COLUMNS - at))):
                above[at], at = (cell, number + cell.rows), at + 1
        yield [
            above[at][0] if at in above else Cell("") for at in range(max(above, default=-1) + 1)
        ]


def _is_banner(row: list[Cell]) -> bool:
    return len(row) > 1 and all(cell is row[0] for cell in row)


def _header(grid: list[list[Cell]]) -> tuple[list[str], int]:
    """The columns' names, and how many rows they take."""
    if len(grid) < 2:
        return [], 0
    texts = [[cell.text for cell in row] for row in grid[:-1][:4]]
    marked = takewhile(
        lambda row: all(it.is_header or not it.text for it in row), grid[: len(texts)]
    )
    depth = sum(not _is_banner(row) for row in marked)
    if depth > 1:
        return joined_names(texts[:depth]), depth
    if not depth and any(cell.is_header for cell in grid[0]):
        return [], 0
    if len(texts) > 1 and (
        names := two_row_header(texts[0], texts[1], [it.text for it in grid[2]])
    ):
        return names, 2
    # Word marks a header row only if it repeats on every page, which few authors ask for.
    is_bold = len(grid[0]) > 1 and all(cell.is_bold or not cell.text for cell in grid[0])
    # Two plain columns are as often names beside their values.
    are_labels = len(grid[0]) > 2 and all(map(_LABEL.fullmatch, filter(None, texts[0])))
    return (texts[0], 1) if depth or is_bold or (are_labels and all(texts[0][1:])) else ([], 0)
