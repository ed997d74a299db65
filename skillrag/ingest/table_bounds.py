"""Where one table ends and the next begins, on a sheet that holds several."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, groupby, islice, pairwise, zip_longest

from skillrag.ingest.headers import is_figure
from skillrag.ingest.record import folded

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""

_NO_VALUE = ("", "na", "tbd", "tba", "none", "null", "nan", "unknown")


class Bold(str):
    """The text of a cell in bold type."""


def stacked_tables(rows: Iterator[Row]) -> Iterator[Iterator[Row]]:
    """Of the rows that are not empty. A gap parts two tables only if a header follows it."""
    for _, table in groupby(_numbered(rows), key=lambda pair: pair[0]):
        yield (row for _, row in table)


def tables_side_by_side(header: list[str], body: Sequence[list[str]]) -> list[slice]:
    """Their columns. An empty column alone is not enough: it may only space out one table."""
    columns = list(zip_longest(header, *body, fillvalue=""))
    runs = groupby(range(len(columns)), key=lambda at: any(map(str.strip, columns[at])))
    groups = [list(run) for is_filled, run in runs if is_filled]
    if len(groups) < 2 or any(len(group) < 2 for group in groups):
        return []
    firsts = [columns[group[0]] for group in groups]
    lengths = {max((n for n, cell in enumerate(first) if cell), default=0) for first in firsts}
    are_labelled = not any(is_figure(cell) for first in firsts[1:] for cell in first)
    if not are_labelled or (len(lengths) == 1 and len({first[0] for first in firsts}) > 1):
        return []
    return [slice(*bounds) for bounds in pairwise([0, *(it[0] for it in groups[1:]), None])]


def _numbered(rows: Iterator[Row]) -> Iterator[tuple[int, Row]]:
    table, last, height = 0, (0, list[str]()), 0
    ahead = deque(islice(rows, 4))
    while ahead:
        if height > 1 and ahead[0][0] > last[0] + 1 and _opens_table(ahead, last[1]):
            table, height = table + 1, 0
        last = ahead.popleft()
        height += height > 1 or len(_columns(last[1])) > 1
        yield table, last
        ahead.extend(islice(rows, 1))


def _opens_table(ahead: Iterable[Row], last: list[str]) -> bool:
    # A title may stand above the header.
    rows = list(dropwhile(lambda row: len(_columns(row[1])) == 1, ahead))
    if len(rows) < 2 or rows[1][0] > rows[0][0] + 1 or any(map(is_figure, rows[0][1])):
        return False
    (_, header), (_, below), *_ = rows
    if _is_bold(header) and not _is_bold(below):
        return True
    # Names are written alike, where `Desk, on request` is a row.
    if len({cell.strip()[0].islower() for cell in header if cell.strip()}) > 1:
        return False
    triples = zip_longest(last, header, below, fillvalue="")
    # Words in a column of figures, unless they only say that the figure is missing.
    names = [name for above, name, under in triples if is_figure(above) or is_figure(under)]
    return _columns(header) >= _columns(below) and any(folded(it) not in _NO_VALUE for it in names)


def _columns(cells: list[str]) -> set[int]:
    return {at for at, cell in enumerate(cells) if cell.strip()}


def _is_bold(cells: list[str]) -> bool:
    return all(isinstance(cell, Bold) for cell in cells if cell.strip())
