"""Tables: CSV, TSV and XLSX rows, under the header that they are found to have."""

import csv
import datetime
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, count, islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import Any

from clevercsv import Detector

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.cleaning import cleaned, is_fence
from skillrag.ingest.opening import open_office, open_text
from skillrag.ingest.record import Names, Record, as_text, folded

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""

_TOP_ROWS = 30
# A single column has no separator, and its commas are text: a control character stands for that.
_ONE_COLUMN, _SEPARATORS = "\x1f", list(",;\t|")
# In a TSV or a single column, a cell may open with a quotation that is part of its text.
_QUOTED_WORDS = re.compile(r'(?:^|\t)"[^"\t]+"[^"\t\n]')
_UNIT = re.compile(r"[^\d\s]{1,8}")
_NUMBER = re.compile(r"[-+]?\d[\d.,\s]*")


def delimited_records(path: Path, known: Names) -> Iterator[Record]:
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
            yield from _records(zip(numbers, reader, strict=False), known, "", separator)
        except csv.Error as error:
            problem = "has a quotation mark that is unclosed or out of place"
            raise SkillRagError(f"row {next(numbers) - 1} {problem} ({error}).") from error


def sheet_records(path: Path, known: Names, warn: Callable[[str], None]) -> Iterator[Record]:
    import openpyxl

    with open_office(path, "XLSX") as stream:
        # Its warnings are about styles and extensions, which are not read here.
        warnings.filterwarnings("ignore", module=r"openpyxl\.")
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                if sheet.sheet_state != "visible":
                    warn(f"the hidden sheet {sheet.title!r} was not read.")
                    continue
                # Many programs write a wrong size, which would hide the rows beyond it.
                sheet.reset_dimensions()
                rows = ([_shown(cell) for cell in row] for row in sheet.iter_rows())
                yield from _records(enumerate(rows, 1), known, sheet.title, None)


def _records(
    rows: Iterable[Row], known: Names, sheet: str, separator: str | None
) -> Iterator[Record]:
    filled = (row for row in rows if _filled(row[1]) and not is_fence(row[1][0]))
    top = list(islice(filled, _TOP_ROWS))
    if not top:
        return
    at = _header_at([cells for _, cells in top], known)
    header = top[at][1]
    if "question" in known and (implied := _implied_header(header)):
        header, at = implied, at - 1
    elif sheet and "question" not in known and _is_notes([cells for _, cells in top], known):
        header, at = ["text" if cell.strip() else "" for cell in top[0][1]], -1
    names = _column_names(header)
    if len(top) > at + 2 and _is_units(top[at + 1][1], top[at + 2][1]):
        at += 1
        units = zip_longest(names, map(str.strip, top[at][1][: len(names)]), fillvalue="")
        names = [f"{n} ({unit})" if unit and folded(n) not in known else n for n, unit in units]
    for number, cells in chain(top[at + 1 :], filled):
        place = f"sheet {sheet}, row {number}" if sheet else f"row {number}"
        if separator and _filled(cells[len(names) :]):
            raise SkillRagError(
                f"{place} has {len(cells)} cells under a header of {len(names)}: "
                f"put quotes around any cell that holds {separator!r}."
            )
        if cells != header:
            extra = [f"column {n + 1}" for n in range(len(names), len(cells))]
            padded = cells + [""] * (len(names) - len(cells))
            yield Record(place, dict(zip(names + extra, padded, strict=True)), True, sheet)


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


def _shown(cell: Any) -> str:
    """A cell's value as near as matters to how the sheet shows it."""
    # An error such as #DIV/0! is no answer, and no fact.
    value = None if cell.data_type == "e" else cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        if cell.number_format.endswith("%"):
            return f"{as_text(value * 100)}%"
        if re.fullmatch("00+", cell.number_format):
            return as_text(value).zfill(len(cell.number_format))
    # Excel writes a carriage return in a cell as this escape.
    return as_text(value).replace("_x000D_", "")
