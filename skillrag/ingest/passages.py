"""The passages of one file, whatever its format."""

from collections.abc import Callable, Iterator
from pathlib import Path

from skillrag.ingest.records import read_records
from skillrag.trace import Passage


def read_passages(path: Path, label: str, warn: Callable[[str], None]) -> Iterator[Passage]:
    for record in read_records(path, ("text",), ()):
        id_, title, text = (record.text((name,)) for name in ("id", "title", "text"))
        yield Passage(id_, title, text, source=f"{label}, {record.place}")


def check_readable(path: Path) -> None:
    """Refuse what a file's name and size already rule out."""
