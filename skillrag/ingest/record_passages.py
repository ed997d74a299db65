"""Rows and JSON objects as passages."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillrag.ingest.beir import is_beir_questions
from skillrag.ingest.chunks import Section
from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.counting import check_record_count
from skillrag.ingest.fields import PASSAGE_ID, TEXT, TITLE
from skillrag.ingest.metadata import metadata_of
from skillrag.ingest.opening import plain_name
from skillrag.ingest.publishers import published
from skillrag.ingest.record import Record, as_text, folded
from skillrag.ingest.records import read_records
from skillrag.ingest.testsets import QuestionsNotPassages, is_test_set
from skillrag.trace import Passage

_ABOUT = ("source", "metadata", "meta")


def record_passages(
    path: Path, label: str, warn: Callable[[str], None]
) -> Iterator[Passage | Section]:
    """A ready-made passage is kept whole. Any other record is a section, still to be chunked."""
    shared: set[str] = set()
    test_sheets: dict[str, None] = {}
    file_title, has_passages = plain_name(path).stem, False
    for number, record in enumerate(read_records(path, [TEXT, PASSAGE_ID], TITLE, warn)):
        if not number:
            if is_beir_questions(path, record):
                raise QuestionsNotPassages
            check_record_count(path)
        source = f"{label}, {record.place}"
        if example := published(record):
            for passage in example.passages:
                if passage.id not in shared:
                    shared.add(passage.id)
                    yield replace(passage, source=source)
        elif not is_test_set(record.fields):
            yield _ready_made(record, source, warn) or _described(record, file_title, warn)
        elif record.sheet:
            test_sheets[record.sheet] = None
            continue
        else:
            raise QuestionsNotPassages
        has_passages = True
    if test_sheets and not has_passages:
        raise QuestionsNotPassages
    for sheet in test_sheets:
        warn(f"the sheet {sheet!r} was not indexed: it holds questions for a study.")


def _ready_made(record: Record, source: str, warn: Callable[[str], None]) -> Passage | None:
    key = record.key(TEXT)
    if not key or not _is_single(record.get(TEXT)) or not _is_single(record.get(PASSAGE_ID)):
        return None
    if not (id_ := record.text(PASSAGE_ID)):
        return None
    title, text = cleaned(record.text(TITLE)), cleaned(record.text(TEXT))
    if key == "contents" and "\n" in text:
        # FlashRAG puts the title on the first line, often in quotes.
        first, rest = text.split("\n", 1)
        if title in ("", first, first[1:-1]) and len(first) <= 300:
            quoted = len(first) > 1 and first[0] == first[-1] == '"'
            title, text = first[1:-1] if quoted else first, rest.strip()
    used = (key, record.key(PASSAGE_ID), record.key(TITLE))
    others = {name: value for name, value in record.fields.items() if name not in used}
    return Passage(id_, title, text, source=source, metadata=metadata_of(others, warn))


def _described(record: Record, file_title: str, warn: Callable[[str], None]) -> Section:
    """A record of any shape as text, each value after its field's name."""
    title_key = record.key(TITLE) if _is_single(record.get(TITLE)) else None
    title = record.text(TITLE) if title_key else ""
    fields = {key: value for key, value in record.fields.items() if key != title_key}
    try:
        text = "\n".join(_lines(fields, "")).strip()
    except RecursionError as error:
        raise record.error("is nested too deeply.") from error
    heading = f"{file_title} > {record.sheet}" if record.sheet else file_title
    about = {key: value for key, value in fields.items() if folded(key) in _ABOUT}
    return Section(title or heading, record.place, text or title, metadata_of(about, warn))


def _lines(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            is_prose = not name and folded(key) in TEXT
            yield from _lines(inner, "" if is_prose else f"{name} {as_text(key)}".strip())
    elif isinstance(value, list) and not all(map(_is_single, value)):
        for item in value:
            # An empty line tells the splitter to keep an item's fields together.
            yield ""
            yield from _lines(item, name)
    else:
        items = value if isinstance(value, list) else [value]
        if text := ", ".join(filter(None, (as_text(item).strip() for item in items))):
            yield f"{name}: {text}" if name else text


def _is_single(value: object) -> bool:
    return not isinstance(value, list | dict)
