"""A part of an experiment as a file."""

import uuid
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from scripts.benchmarks.measuring import Part, Point
from scripts.rounding import restored, rounded
from skillrag.analysis.maps.projection import TURNS
from skillrag.storage.home import replacing

_PART = TypeAdapter(Part)


def write_part(part: Part, folder: Path) -> None:
    points = points_of(part)
    arrays: dict[str, np.ndarray] = {"part": np.frombuffer(_PART.dump_json(part), np.uint8)}
    for turn in TURNS:
        rows = [row for row, point in enumerate(points) if turn in point.states]
        arrays[f"{turn} rows"] = np.array(rows, int)
        arrays |= rounded(turn, [points[row].states[turn] for row in rows])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{part.experiment}-{uuid.uuid4().hex[:6]}.npz"
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read_parts(folder: Path) -> dict[str, Part]:
    """By experiment, its parts joined. A question that two of them hold counts once."""
    joined: dict[str, Part] = {}
    for part in map(_read_part, sorted(folder.glob("*.npz"))):
        first = joined.setdefault(part.experiment, part)
        known = {each.id for each in first.questions}
        first.questions.extend([each for each in part.questions if each.id not in known])
        first.questions.sort(key=lambda each: each.id)
    return joined


def points_of(part: Part) -> list[Point]:
    return [point for each in part.questions for point in each.points]


def _read_part(path: Path) -> Part:
    with np.load(path) as file:
        part = _PART.validate_json(file["part"].tobytes())
        points = points_of(part)
        for turn in TURNS:
            for row, states in zip(file[f"{turn} rows"], restored(turn, file), strict=True):
                points[row].states[turn] = states
    return part
