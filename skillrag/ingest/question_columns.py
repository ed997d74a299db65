"""Questions in a table that has no column named `question`, or no header at all."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from skillrag.errors import SkillRagError
from skillrag.ingest.cleaning import cleaned, is_fence
from skillrag.ingest.fields import QUESTION
from skillrag.ingest.record import Record, folded

_Row = tuple[str, list[str]]
_QUESTION_HEADING = re.compile(r"(?:\w+[ _-]){1,2}(?:questions?|quer(?:y|ies))", re.IGNORECASE)
_NUMBERING = re.compile(r"(?:[A-Za-z]{0,3}-?\d+[.)]?|[•*–-])?")
_UNNAMED = re.compile(r"column \d+")


def line_records(lines: Sequence[str], warn: Callable[[str], None]) -> list[Record]:
    """One question a line. Columns copied from a spreadsheet arrive with tabs between them."""
    numbered = [(f"line {number}", cleaned(line)) for number, line in enumerate(lines, 1)]
    filled = [(place, text) for place, text in numbered if text and not is_fence(text)]
    rows = _tabbed_rows(lines) if any("\t" in text for _, text in filled) else []
    first = next((at for at, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
    # A row copied from a spreadsheet has its tabs even where its cells are empty.
    tabbed = sum(len(cells) > 1 and any(cells[:-1]) for _, cells in rows)
    if not tabbed or 2 * tabbed < len(rows) - min(first, 3):
        return [Record(place, {"question": text}) for place, text in filled]
    if any(_is_heading(cell) for cell in rows[first][1]):
        rows = rows[first:]
    while rows[1:] and len(rows[0][1]) == 1 and not _is_asking(rows[0][1][0]):
        warn(f"{rows.pop(0)[0]} was taken for a title, and not for a question.")
    header = rows[0][1]
    if not any(map(_is_heading, header)):
        return _by_position(rows, "", warn)
    width = max(len(cells) for _, cells in rows)
    names = [cell or f"column {n}" for n, cell in enumerate(_padded(header, width), 1)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SkillRagError(f"{rows[0][0]} has {twice!r} twice: keep one of them.")
    records = [
        Record(place, dict(zip(names, _padded(cells, width), strict=True)), True)
        for place, cells in rows[1:]
    ]
    return records if not records or records[0].key(QUESTION) else guessed(records, warn)


def guessed(table: Sequence[Record], warn: Callable[[str], None]) -> list[Record]:
    """The table's questions, or nothing if it does not plainly hold any."""
    first = table[0]
    headings = [key for key in first.fields if _QUESTION_HEADING.fullmatch(key.strip())]
    if len(headings) == 1:
        return [_renamed(record, headings[0]) for record in table]
    if not first.in_table:
        return []
    # What was taken for a header may be the first question.
    header = ["" if _UNNAMED.fullmatch(key) else key.strip() for key in first.fields]
    rows = [(f"the row above {first.place}", header)]
    rows += [(each.place, [cell.strip() for cell in each.fields.values()]) for each in table]
    asking = [cells for _, cells in rows if any(map(_is_asking, cells))]
    is_label = not any(_is_asking(cell) or len(cell.split()) > 2 for cell in header)
    return [] if is_label or 2 * len(asking) < len(rows) else _by_position(rows, first.sheet, warn)


def _by_position(rows: Sequence[_Row], sheet: str, warn: Callable[[str], None]) -> list[Record]:
    """The questions, then their answers. Numbers or bullets before them are passed over."""
    width = max(len(cells) for _, cells in rows)
    columns = list(zip(*(_padded(cells, width) for _, cells in rows), strict=True))
    used = [at for at, column in enumerate(columns) if any(column)]
    worded = [at for at in used if not all(map(_NUMBERING.fullmatch, columns[at]))] or used
    asked = max(worded, key=lambda at: sum(map(_is_asking, columns[at])))
    answered = next((at for at in used if at > asked), None)
    for at in used:
        if at not in (asked, answered) and (at in worded or at > asked):
            place = f" of the sheet {sheet!r}" if sheet else ""
            warn(f"column {at + 1}{place} was not read: add a header that names the columns.")
    answers = [""] * len(rows) if answered is None else columns[answered]
    return [
        Record(place, {"question": question, "answers": answer}, True, sheet)
        for (place, _), question, answer in zip(rows, columns[asked], answers, strict=True)
    ]


def _tabbed_rows(lines: Sequence[str]) -> list[_Row]:
    # A spreadsheet quotes a cell that holds a line break. Other quotation marks are text.
    try:
        rows = list(csv.reader((f"{line}\n" for line in lines), delimiter="\t", strict=True))
    except csv.Error:
        rows = [line.split("\t") for line in lines]
    tidy = [(f"row {number}", list(map(cleaned, row))) for number, row in enumerate(rows, 1)]
    return [(place, cells) for place, cells in tidy if any(cells) and not is_fence(cells[0])]


def _renamed(record: Record, heading: str) -> Record:
    fields = {"question" if key == heading else key: value for key, value in record.fields.items()}
    return replace(record, fields=fields)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _is_heading(cell: str) -> bool:
    return not _is_asking(cell) and (
        folded(cell) in QUESTION or bool(_QUESTION_HEADING.fullmatch(cell))
    )


def _is_asking(cell: str) -> bool:
    return cell.endswith(("?", "？", "؟"))
