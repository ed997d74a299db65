"""A workbook's cells as text, as its sheets show them."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import range_boundaries
from openpyxl.xml.functions import fromstring
from xlfmt import format_value

from skillrag.ingest.notation import subscript, superscript
from skillrag.ingest.opening import open_office
from skillrag.ingest.record import Names, Record, as_text
from skillrag.ingest.table_bounds import Bold, Row
from skillrag.ingest.tables import holds_documents, table_records
from skillrag.ingest.unread import listed, office_parts, report_unread

_MERGE = re.compile(rb'<(?:\w+:)?mergeCell [^>]*?ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNSAVED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_STYLED = re.compile(rb'<c r="(\w+)"[^>]*>(<is><r>.*?</is>)', re.DOTALL)
_MONTH = re.compile(r"(?:\[\$[^\]]*\])?[my]+[^dhs]*")

Span = tuple[int, int, int]
"""Merged cells that start in some row: their first and last column, and their last row."""


def sheet_records(path: Path, known: Names, warn: Callable[[str], None]) -> Iterator[Record]:
    with open_office(path, "XLSX") as stream:
        report_unread(office_parts(zipfile.ZipFile(stream).namelist()), warn)
        # Its warnings are about styles and extensions, which are not read here.
        warnings.filterwarnings("ignore", module=r"openpyxl\.")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, rich_text=True)
        with closing(book):
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    rows = _rows(sheet, holds_documents(known), warn)
                    yield from table_records(rows, known, sheet.title, None)
                else:
                    warn(f"the hidden sheet {sheet.title!r} was not read.")


def _rows(sheet: Any, as_shown: bool, warn: Callable[[str], None]) -> Iterator[Row]:
    """Questions keep their cells' plain values, by which stored studies know them."""
    # Streaming gives neither merged cells nor formulas, nor the styles within an inline string.
    with sheet._get_source() as source:
        xml = source.read()
    spans, valueless = _spans(xml), [cell.decode() for cell in _UNSAVED.findall(xml)]
    styled = {
        at.decode(): CellRichText.from_tree(fromstring(it)) for at, it in _STYLED.findall(xml)
    }
    del xml
    held: list[tuple[Span, str]] = []
    # Many programs write a wrong size, which would hide the rows beyond it.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        valueless += [cell.coordinate for cell in row if cell.data_type == "e"]
        cells = [_shown(cell, styled) if as_shown else _plain(cell) for cell in row]
        if as_shown and (held or number in spans):
            held = [it for it in held if it[0][2] >= number]
            held += [(it, "".join(cells[it[0] : it[0] + 1])) for it in spans.get(number, [])]
            _fill(cells, held)
        yield number, cells
    if valueless:
        warn(
            f"not read: {listed('cell', valueless)} of sheet {sheet.title!r} "
            "(an error, or a formula that was saved without its value)."
        )


def _spans(xml: bytes) -> dict[int, list[Span]]:
    spans: dict[int, list[Span]] = {}
    for reference in _MERGE.findall(xml):
        left, top, right, bottom = range_boundaries(reference.decode())
        spans.setdefault(top, []).append((left - 1, right - 1, bottom))
    return spans


def _fill(cells: list[str], held: list[tuple[Span, str]]) -> None:
    """A merged cell's text in every place that it covers. A title across the table stays one."""
    texts = {text for text in cells if text.strip()}
    for (left, right, _), text in held:
        if texts - {text}:
            cells += [""] * (right + 1 - len(cells))
            cells[left : right + 1] = [text] * (right + 1 - left)


def _plain(cell: Any) -> str:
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


def _shown(cell: Any, styled: dict[str, Any]) -> str:
    if (value := cell.value) is None:
        return ""
    font, value = cell.font, styled.get(cell.coordinate, value) if styled else value
    if isinstance(value, list):
        text = _rich_text(value, font)
    else:
        text = "" if font.strike else _formatted(value, cell.number_format) or _plain(cell)
    return Bold(text) if font.b else text


def _formatted(value: Any, form: str) -> str:
    """Whole dates are left as `2024-03-01`, which cannot be misread."""
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(days=1)
    is_month = isinstance(value, datetime.date) and _MONTH.fullmatch(form.lower())
    is_figure = type(value) in (int, float) and form not in ("General", "@")
    if not (is_month or is_figure or isinstance(value, datetime.time)):
        return ""
    text = " ".join(format_value(value, form).split())
    # Some formats show a loss only by its colour.
    return f"-{text}" if is_figure and value < 0 and text and not set(text) & set("-−(") else text


def _rich_text(runs: list[Any], font: Any) -> str:
    text = ""
    for run in runs:
        style, words = getattr(run, "font", font), str(run).replace("_x000D_", "")
        if not style.strike:
            written = {"superscript": superscript, "subscript": subscript}.get(style.vertAlign)
            text += written(text, words) if written else words
    return text
