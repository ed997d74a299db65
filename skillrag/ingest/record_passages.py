"""Rows and JSON objects as passages."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.ingest.chunks import Section
from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.fields import GOLD_ANSWERS, PASSAGE_ID, QUESTION, SUPPORT, TEXT, TITLE
from skillrag.ingest.metadata import metadata_of
from skillrag.ingest.opening import plain_name
from skillrag.ingest.publishers import published
from skillrag.ingest.record import Record, as_text, folded
from skillrag.ingest.records import read_records
from skillrag.trace import Passage


def record_passages(
    path: Path, label: str, warn: Callable[[str], None] = lambda _: None
) -> Iterator[Passage | Section]:
    """A ready-made passage is kept whole. Any other record is a section, still to be chunked."""
    shared: set[str] = set()
    for record in read_records(path, [TEXT, PASSAGE_ID], TITLE):
        source = f"{label}, {record.place}"
        if example := published(record):
            for passage in example.passages:
                if passage.id not in shared:
                    shared.add(passage.id)
                    yield replace(passage, source=source)
        elif ready := _ready_made(record, source, warn):
            yield ready
        elif _is_test_question(record):
            # Indexed beside the documents, it would hand the model its answers.
            raise SkillRagError("it holds questions for a study, not passages.")
        else:
            yield _described(record, plain_name(path).stem)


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


def _is_test_question(record: Record) -> bool:
    """Told from a row of an FAQ, which has one answer and no support."""
    names = set(map(folded, record.fields))
    graded = names.intersection(SUPPORT + GOLD_ANSWERS)
    return bool(graded and names.intersection(QUESTION))


def _described(record: Record, file_title: str) -> Section:
    """A record of any shape as text, each value after its field's name."""
    title_key = record.key(TITLE) if _is_single(record.get(TITLE)) else None
    title = record.text(TITLE) if title_key else ""
    fields = {key: value for key, value in record.fields.items() if key != title_key}
    try:
        text = "\n".join(_lines(fields, "")).strip()
    except RecursionError as error:
        raise record.error("is nested too deeply.") from error
    heading = f"{file_title} > {record.sheet}" if record.sheet else file_title
    return Section(title or heading, record.place, text or title)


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
