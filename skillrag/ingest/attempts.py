"""Another system's answers, each with its question, for the judge."""

from collections.abc import Callable
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest.fields import ANSWERS, KIND, PREDICTION, QUESTION, QUESTION_ID
from skillrag.ingest.opening import naming
from skillrag.ingest.predictions import prediction_of
from skillrag.ingest.record import Record
from skillrag.ingest.records import read_records
from skillrag.trace import Question


def read_attempts(path: Path, warn: Callable[[str], None]) -> list[tuple[Question, str]]:
    """In the file's order. A row without an id gets its number, and ids may repeat."""
    with naming(path):
        needed = [(*PREDICTION, "answer"), ANSWERS]
        records = list(read_records(path, needed, QUESTION + QUESTION_ID + KIND, warn))
        if not records:
            raise SkillRagError("it holds no predictions.")
        # Some rows may lack references, but none having the field is a misspelt name.
        if not any(record.key(ANSWERS) or _is_unanswerable(record) for record in records):
            raise records[0].lacks("answers")
        return [_attempt(record, number) for number, record in enumerate(records, 1)]


def _attempt(record: Record, number: int) -> tuple[Question, str]:
    question = Question(
        id=record.text(QUESTION_ID) or str(number),
        question=record.text(QUESTION),
        answers=tuple(filter(None, map(str.strip, record.texts(ANSWERS)))),
        kind="unanswerable" if _is_unanswerable(record) else None,
    )
    return question, prediction_of(record)


def _is_unanswerable(record: Record) -> bool:
    return record.text(KIND).lower() == "unanswerable"
