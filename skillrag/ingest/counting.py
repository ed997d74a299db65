"""Refusing a file of too many records before any of them is stored."""

import csv
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.json_values import json_values
from skillrag.ingest.opening import open_bytes, open_text, suffix_of
from skillrag.ingest.records import DELIMITED, JSON

_BLOCK = 1 << 20


def check_count(passages: int) -> None:
    if passages > limits.PASSAGES:
        raise SkillRagError(
            f"A collection holds at most {limits.PASSAGES:,} passages, and this would be more."
        )


def check_record_count(path: Path) -> None:
    suffix = suffix_of(path)
    if suffix in JSON + DELIMITED and _marks(path, b"{" if suffix in JSON else b"\n"):
        check_count(_count(json_values(path)) if suffix in JSON else _rows(path))


def _marks(path: Path, mark: bytes) -> bool:
    """Whether it may have too many. Every record has this mark, so most files need no parsing."""
    with open_bytes(path, limits.DATA_BYTES) as stream:
        blocks = iter(lambda: stream.read(_BLOCK), b"")
        return sum(block.count(mark) for block in blocks) > limits.PASSAGES


def _rows(path: Path) -> int:
    with open_text(path, limits.DATA_BYTES) as stream:
        separator = max(",;\t|", key=stream.readline().count)
        try:
            return _count(row for row in csv.reader(stream, delimiter=separator) if any(row))
        except csv.Error:
            # The reader proper names the row.
            return 0


def _count(records: Iterable[object]) -> int:
    return sum(1 for _ in islice(records, limits.PASSAGES + 1))
