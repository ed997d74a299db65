"""Tables: the rows of a CSV file or a sheet, under the header that they are found to have."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.cleaning import cleaned, is_fence
from skillrag.ingest.headers import is_figure, two_row_header
from skillrag.ingest.opening import open_text
from skillrag.ingest.record import Names, OnFault, Record, folded, refuse
from skillrag.ingest.table_bounds import Row, stacked_tables, tables_side_by_side

_TOP_ROWS = 30
_TITLE_CHARACTERS = 120
# A single column has no separator, and its commas are text: a control character stands for that.
_ONE_COLUMN, _SEPARATORS = "\x1f", list(",;\t|")
# In a TSV or a single column, a cell may open with a quotation that is part of its text.
_QUOTED_WORDS = re.compile(r'(?:^|\t)"[^"\t]+"[^"\t\n]')
_UNIT = re.compile(r"[^\d\s]{1,8}")
_NUMBER = re.compile(r"[-+]?\d[\d.,\s]*")


def delimited_records(path: Path, known: Names, on_fault: OnFault = refuse) -> Iterator[Record]:
    from clevercsv import Detector

    csv.field_size_limit(limits.RECORD_CHARACTERS)
    with open_text(path, limits.DATA_BYTES) as stream:
        top = list(islice(stream, _TOP_ROWS * 2))
        found = Detector().detect(cleaned("".join(top)[:20_000]), delimiters=_SEPARATORS)
        separator = (found and found.delimiter) or max(_SEPARATORS, key="".join(top[:1]).count)
        rows = list(filter(_filled, csv.reader(top, delimiter=separator))) or [[""]]
        if len(rows[_header_at(rows, known)]) == 1 or median_high(map(len, rows)) == 1:
            separator = _ONE_COLUMN
        quote = None if separator in "\t\x1f" and any(map(_QUOTED_WORDS.search, top)) else '"'
        # Without `strict`, one unclosed quote silently swallows the rows after it.
        form: dict[str, Any] = {"delimiter": separator, "quotechar": quote, "strict": True}
        numbers, reader = count(1), csv.reader(chain(top, stream), skipinitialspace=True, **form)
        try:
            numbered = zip(numbers, reader, strict=False)
            yield from table_records(numbered, known, "", separator, on_fault)
        except csv.Error as error:
            problem = "has a quotation mark that is unclosed or out of place"
            raise SkillRagError(f"row {next(numbers) - 1} {problem} ({error}).") from error


def holds_documents(known: Names) -> bool:
    """Whether the caller looks for passages. Questions and scores come as one plain table."""
    return "title" in known and "question" not in known


def table_records(
    rows: Iterable[Row], known: Names, sheet: str, separator: str | None, on_fault: OnFault = refuse
) -> Iterator[Record]:
    filled = (row for row in rows if _filled(row[1]) and not is_fence(row[1][0]))
    for table in stacked_tables(filled) if holds_documents(known) else [filled]:
        yield from _records(table, known, sheet, separator, on_fault)


def _records(
    rows: Iterator[Row], known: Names, sheet: str, separator: str | None, on_fault: OnFault
) -> Iterator[Record]:
    top = list(islice(rows, _TOP_ROWS))
    if not top:
        return
    texts, are_documents = [cells for _, cells in top], holds_documents(known)
    header, first, body = _document_header(texts, known) if are_documents else _header(texts, known)
    names = _column_names(header)
    if len(top) > body + 1 and _is_units(texts[body], texts[body + 1]):
        units = zip_longest(names, map(str.strip, texts[body][: len(names)]), fillvalue="")
        names = [f"{n} ({unit})" if unit and folded(n) not in known else n for n, unit in units]
        body += 1
    prefix, heading = f"sheet {sheet}, row" if sheet else "row", sheet
    above = " ".join(it.strip() for row in texts[:first] for it in row if it.strip())
    # What stands above the header is the table's title, or else a note of its own.
    if are_documents and len(above) > _TITLE_CHARACTERS:
        yield Record(f"{prefix} {top[0][0]}", {"text": above}, True, sheet)
    elif are_documents and above and above not in (sheet, "sep="):
        heading = f"{sheet} > {above}" if sheet else above
    beside = tables_side_by_side(header, texts[body:]) if are_documents else []
    for number, cells in chain(top[body:], rows):
        place = f"{prefix} {number}"
        if separator and _filled(cells[len(names) :]):
            problem = f"{place} has {len(cells)} cells under a header of {len(names)}"
            remedy = f"put quotes around any cell that holds {separator!r}"
            on_fault(SkillRagError(f"{problem}: {remedy}."))
        elif cells != header:
            extra = [f"column {n + 1}" for n in range(len(names), len(cells))]
            padded = cells + [""] * (len(names) - len(cells))
            pairs = list(zip(names + extra, padded, strict=True))
            for columns in beside or [slice(None)]:
                yield Record(place, dict(pairs[columns]), True, heading)


def _header(top: Sequence[list[str]], known: Names) -> tuple[list[str], int, int]:
    """The columns' names, the first row that they take, and the first row below them."""
    at = _header_at(top, known)
    if "question" in known and (implied := _implied_header(top[at])):
        return implied, at, at
    return top[at], at, at + 1


def _document_header(top: Sequence[list[str]], known: Names) -> tuple[list[str], int, int]:
    header, at, body = _header(top, known)
    if _is_notes(top, known):
        return ["text" if cell.strip() else "" for cell in top[0]], 0, 0
    if not _named(header, known):
        first, *others = header
        # MS MARCO's layout: an id, a passage and perhaps its title, under no header.
        is_passage = len(others) in (1, 2) and len(others[0].split()) > 4
        if is_passage and re.fullmatch(r"\S*\d\S*", first):
            return ["id", "text", "title"][: len(header)], at, at
        if len(top) == body or _is_data(header, top[body]):
            return [""] * len(header), at, at
    for upper in (at - 1, at):
        if 0 <= upper < len(top) - 2 and (names := two_row_header(*top[upper : upper + 3])):
            return names, upper, upper + 2
    return header, at, body


def _is_data(row: list[str], below: list[str]) -> bool:
    """Where a header would stand: a row with figures in the same columns as the next one's."""
    figures = list(map(is_figure, row))
    # Sizes or dates may name every column but the first.
    return (
        any(figures)
        and figures == list(map(is_figure, below))
        and not (len(row) > 2 and all(figures[1:]))
    )


def _header_at(top: Sequence[list[str]], known: Names) -> int:
    """The first row about as wide as the table, or above it one that names its columns."""
    widths = [_filled(cells) for cells in top]
    # One stray long row does not set the width.
    width = sorted(widths)[-2 if len(top) > 3 else -1]
    for at, cells in enumerate(top):
        named = _named(cells, known)
        # pandas leaves the heading of its index column empty.
        blank_corner = not cells[0].strip() and widths[at] > 1 and widths[at] == width - 1
        if named > 1 or 4 * widths[at] >= 3 * width or blank_corner:
            break
    if not named:
        # A title may be as wide as a narrow table, and a header narrower than its rows.
        for other, cells in enumerate(top[: at + 6]):
            # One known word is enough only for a column of questions.
            alone = "question" in known and (other < at or width == 1)
            if _named(cells, known) >= (1 if alone else 2):
                return other
    return at


def _implied_header(first: list[str]) -> list[str] | None:
    """For questions without a header: a bare column, or DPR's question and list of answers."""
    if _filled(first) == 1 and "".join(first).strip()[-1] in "?？":
        return ["question" if cell.strip() else "" for cell in first]
    if len(first) == 2 and first[1].startswith(("['", '["')):
        return ["question", "answers"]
    return None


def _is_notes(top: Sequence[list[str]], known: Names) -> bool:
    """A sheet of remarks in one column, whose first line is text too and heads nothing."""
    first = "".join(top[0])
    is_prose = len(top) == 1 or len(first.split()) > 2
    return is_prose and not _named(top[0], known) and all(_filled(cells) == 1 for cells in top)


def _is_units(row: list[str], below: list[str]) -> bool:
    """A row such as `, kg, €` under a header: only signs of units, each above a number."""
    pairs = [pair for pair in zip_longest(row, below, fillvalue="") if pair[0].strip()]
    return not row[0].strip() and all(
        _UNIT.fullmatch(unit.strip()) and _NUMBER.fullmatch(value.strip()) for unit, value in pairs
    )


def _column_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {number}"
        # Trailing space keeps both columns, and leaves them one name to `Record`.
        while name in names:
            name += " "
        names[name] = None
    return list(names)


def _filled(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _named(cells: Iterable[str], known: Names) -> int:
    return sum(folded(cell) in known for cell in cells if len(cell) < 40)
