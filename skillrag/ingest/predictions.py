"""Another system's predictions, with the answers to score them against."""

from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest.fields import ANSWERS, PREDICTION
from skillrag.ingest.opening import naming
from skillrag.ingest.record import Record, as_text
from skillrag.ingest.records import read_records


def read_predictions(path: Path) -> list[tuple[str, tuple[str, ...]]]:
    """Each prediction exactly as given, empty ones included, with its answers."""
    with naming(path):
        rows = [_row(record) for record in read_records(path, [PREDICTION, ANSWERS])]
        if not rows:
            raise SkillRagError("it holds no predictions.")
        return rows


def _row(record: Record) -> tuple[str, tuple[str, ...]]:
    for name, names in (("prediction", PREDICTION), ("answers", ANSWERS)):
        if not record.key(names):
            raise record.lacks(name)
    prediction = record.get(PREDICTION)
    if isinstance(prediction, list | dict):
        raise record.error("has a list or an object for its prediction, not one value.")
    return as_text(prediction), record.texts(ANSWERS)
