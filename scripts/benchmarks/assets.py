"""The benchmarks' files in the assets: outcomes, the gate's verdicts and the map of failures."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np

from scripts.benchmarks.measuring import Part, Point
from scripts.benchmarks.parts import points_of
from scripts.ship import shared_setup, write_json
from skillrag.analysis.benchmarks import BENCHMARKS, gate_path
from skillrag.analysis.encoding import to_json
from skillrag.analysis.fixability import NOT_KNOWN
from skillrag.analysis.maps import projection
from skillrag.analysis.maps.drawn_map import DrawnMap
from skillrag.analysis.maps.failure_table import ACCEPTED, Row
from skillrag.analysis.maps.projection import PROJECTIONS, TURNS, Points, Turn
from skillrag.analysis.maps.purity import Label, Purities, purity
from skillrag.analysis.separability.targets import TARGETS, Samples, measure_targets
from skillrag.analysis.shipped import FAILURES_FILE, BenchmarkFailures
from skillrag.loop.skills import SKILLS
from skillrag.storage.home import replacing


def write_assets(parts: Sequence[Part], folder: Path) -> None:
    """Each of `parts` is a whole benchmark."""
    setup = shared_setup({part.experiment: part.setup for part in parts})
    write_json(folder / FAILURES_FILE, to_json(_pooled_failures(parts)))
    for part in parts:
        outcomes = (
            {"id": each.id, "method": method, **measures}
            for each in part.questions
            for method, measures in each.outcomes.items()
        )
        _write_lines(folder / f"{part.experiment}.jsonl", outcomes)
        attempts = (asdict(attempt) for each in part.questions for attempt in each.attempts)
        _write_lines(gate_path(folder, part.experiment), attempts)
    write_json(folder / "setup.json", setup)


def _pooled_failures(parts: Sequence[Part]) -> BenchmarkFailures:
    """The states are drawn in every way that the atlas offers, and only the places are kept."""
    points = [point for part in parts for point in points_of(part)]
    rows = [
        replace(it.row, id=f"{part.experiment}/{it.row.id}", data_set=BENCHMARKS[part.experiment])
        for part in parts
        for it in points_of(part)
    ]
    projection.check_enough(len(points))
    turns, layers = [it for it in TURNS if any(it in p.states for p in points)], parts[0].layers
    maps = [
        _drawn(points, rows, turn, position, layers[position], name)
        for turn, position, name in product(turns, range(len(layers)), PROJECTIONS)
    ]
    samples: Samples = {target: [] for target in TARGETS}
    for point, row in zip(points, rows, strict=True):
        for target in point.labels:
            turn = turns[0] if target == "evidence" else "attempt"
            samples[target].append(point.sample(target, turn, row.data_set))
    tests = measure_targets(samples, layers, parts[0].router_reading_states, turns[0])
    questions = sum(len(part.questions) for part in parts)
    return BenchmarkFailures(parts[0].setup["model"], questions, rows, maps, tests)


def _drawn(
    points: Sequence[Point], rows: Sequence[Row], turn: Turn, position: int, layer: int, name: str
) -> DrawnMap:
    numbers = [number for number, point in enumerate(points) if turn in point.states]
    states = np.array([points[number].states[turn] for number in numbers], np.float32)
    vectors, drawn = projection.layer_vectors(states, position), [rows[it] for it in numbers]
    places = projection.project(vectors, name)
    failed = [number for number, row in enumerate(drawn) if row.gate != ACCEPTED]
    among_failures = _purities(places[failed], [drawn[it] for it in failed])["evidence"]
    x, y = places.astype(float).round(4).T.tolist()
    trust = projection.trustworthiness(vectors, places)
    return DrawnMap(
        turn, layer, name, numbers, x, y, trust, _purities(places, drawn), among_failures
    )


def _purities(places: Points, rows: Sequence[Row]) -> Purities:
    labels: dict[Label, Sequence[str | None]] = {
        "evidence": [None if row.evidence == NOT_KNOWN else row.evidence for row in rows],
        "topic": [row.data_set for row in rows],
        "skill": [row.routed_skill if row.routed_skill in SKILLS else None for row in rows],
    }
    return {by: purity(places, its, [row.id for row in rows]) for by, its in labels.items()}


def _write_lines(path: Path, rows: Iterable[object]) -> None:
    with replacing(path) as scratch:
        scratch.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
