"""The records of a JSON, JSON Lines, CSV, TSV or XLSX file."""

from collections.abc import Iterator
from pathlib import Path

from skillrag.ingest.json_values import json_values
from skillrag.ingest.record import Names, Record


def read_records(path: Path, main: Names, others: Names) -> Iterator[Record]:
    for place, value in json_values(path):
        yield Record(place, value if isinstance(value, dict) else {main[0]: value})
