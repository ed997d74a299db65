"""Another system's predictions, with the answers to score them against."""

from pathlib import Path

from skillrag.ingest.opening import naming
from skillrag.ingest.records import read_records


def read_predictions(path: Path) -> list[tuple[str, tuple[str, ...]]]:
    with naming(path):
        return [
            (record.get(("prediction",)), tuple(record.get(("answers",))))
            for record in read_records(path, ("prediction",), ())
        ]
