"""Questions from a file or from pasted text."""

from pathlib import Path

from skillrag.ingest.opening import naming
from skillrag.ingest.records import read_records
from skillrag.trace import Question


def read_questions(path: Path) -> list[Question]:
    with naming(path):
        return [
            Question(
                record.text(("id",)) or str(number),
                record.text(("question",)),
                tuple(record.get(("answers",)) or ()),
                tuple(record.get(("support",)) or ()),
                record.text(("kind",)) or None,
                record.text(("source",)) or None,
            )
            for number, record in enumerate(read_records(path, ("question",), ()), 1)
        ]


def pasted_questions(text: str) -> list[Question]:
    lines = filter(None, map(str.strip, text.splitlines()))
    return [Question(str(number), line) for number, line in enumerate(lines, 1)]
