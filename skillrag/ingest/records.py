"""The records of a JSON, JSON Lines, CSV, TSV or XLSX file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.fields import PREDICTION, QUESTION, TEXT
from skillrag.ingest.json_values import json_values
from skillrag.ingest.opening import open_text, suffix_of
from skillrag.ingest.publishers import is_published
from skillrag.ingest.record import Names, Record, as_text, folded
from skillrag.ingest.tables import delimited_records

JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv")
SHEETS = (".xlsx", ".xlsm")


def read_records(
    path: Path,
    needed: Sequence[Names],
    optional: Names = (),
    warn: Callable[[str], None] = lambda message: None,
) -> Iterator[Record]:
    """The fields that the caller looks for tell a header from a title above it, and a list of
    records from the object that wraps it."""
    suffix, known = suffix_of(path), (*chain(*needed), *optional)
    if suffix in SHEETS:
        from skillrag.ingest.sheets import sheet_records

        return sheet_records(path, known, warn)
    if suffix in DELIMITED:
        return delimited_records(path, known)
    if suffix in JSON or looks_like_json(path):
        return _json_records(path, needed)
    raise SkillRagError("it is not JSON Lines, JSON, CSV, TSV or XLSX.")


def looks_like_json(path: Path) -> bool:
    with open_text(path, limits.DATA_BYTES) as stream:
        return "".join(stream.read(1_000).split()).startswith(('{"', '[{"', '["'))


def _json_records(path: Path, needed: Sequence[Names]) -> Iterator[Record]:
    for place, value in json_values(path):
        record = _record(place, value, needed)
        if rows := rows_of_frame(record.fields):
            yield from (Record(f"item {number}", row) for number, row in enumerate(rows, 1))
        elif wrapped := _wrapped(record, needed):
            for key, items in wrapped.items():
                for number, item in enumerate(items, 1):
                    yield _record(f"{as_text(key)} item {number}", item, needed)
        else:
            yield record


def _record(place: str, value: Any, needed: Sequence[Names]) -> Record:
    return Record(place, value if isinstance(value, dict) else {needed[0][0]: value})


def rows_of_frame(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """A table saved by columns, as pandas's `to_json` and the `datasets` library do."""
    first = next(iter(fields.values()), None)
    if not first or not isinstance(first, list | dict):
        return []
    columns, names = list(fields.values()), set(map(folded, fields))
    if not all(type(each) is type(first) and len(each) == len(first) for each in columns):
        return []
    if isinstance(first, dict):
        is_frame = all(map(str.isdecimal, first)) and all(
            it.keys() == first.keys() for it in columns
        )
        if is_frame and names.intersection(QUESTION + TEXT + PREDICTION):
            return [{name: column[row] for name, column in fields.items()} for row in first]
    elif columns[1:] and names.intersection(QUESTION) and not isinstance(first[0], dict):
        return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]
    return []


def _wrapped(record: Record, needed: Sequence[Names]) -> dict[str, list[Any]]:
    """The lists of records in an object such as `{"version": 2, "data": [...]}`."""
    lists = {key: items for key, items in record.fields.items() if items and type(items) is list}
    rest = {key: value for key, value in record.fields.items() if key not in lists}
    if not lists or is_published(record.fields) or _has(rest, needed):
        return {}
    return {
        key: items
        for key, items in lists.items()
        if (folded(key) == "questions" and "questions" in needed[0]) or _has(items[0], needed)
    }


def _has(value: Any, needed: Sequence[Names]) -> bool:
    if not isinstance(value, dict):
        return False
    keys = set(map(folded, value))
    return all(keys.intersection(names) for names in needed) or is_published(value)
