"""Another system's predictions, with the answers to score them against."""

from collections.abc import Callable
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest.fields import ANSWERS, GOLD_ANSWERS, PREDICTION
from skillrag.ingest.opening import naming
from skillrag.ingest.record import Record, as_text
from skillrag.ingest.records import read_records


def read_predictions(
    path: Path, warn: Callable[[str], None] = lambda _: None
) -> list[tuple[str, tuple[str, ...]]]:
    """Each prediction exactly as given, empty ones included, with its answers."""
    with naming(path):
        rows = [_row(record) for record in read_records(path, [PREDICTION, ANSWERS], (), warn)]
        if not rows:
            raise SkillRagError("it holds no predictions.")
        return rows


def prediction_of(record: Record) -> str:
    # Beside a `ground_truth`, Ragas's `answer` is the system's.
    names = PREDICTION + ("answer",) * (record.key(GOLD_ANSWERS) not in (None, "answers"))
    if not record.key(names):
        raise record.lacks("prediction")
    prediction = record.get(names)
    if isinstance(prediction, dict) and (inner := Record("", prediction)).key(PREDICTION):
        # FlashRAG's `output.pred`.
        prediction = inner.get(PREDICTION)
    if isinstance(prediction, list | dict):
        raise record.error("has a list or an object for its prediction, not one value.")
    return as_text(prediction)


def _row(record: Record) -> tuple[str, tuple[str, ...]]:
    prediction = prediction_of(record)
    if not record.key(ANSWERS):
        raise record.lacks("answers")
    return prediction, record.texts(ANSWERS)
