"""The five benchmarks: the recorded outcomes, summed up beside the paper's figures."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from pydantic import TypeAdapter

from skillrag.analysis.gate_curves import Areas, Attempt, areas, by_stage
from skillrag.analysis.metrics import (
    Measures,
    MethodTable,
    Outcomes,
    differences,
    summarise,
)
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.storage.home import ASSETS

FOLDER = ASSETS / "benchmarks"
BENCHMARKS = {
    "hotpotqa": "HotpotQA",
    "nq": "NQ",
    "triviaqa": "TriviaQA",
    "musique": "MuSiQue",
    "2wiki": "2Wiki",
}
POOLS = {
    "in_domain": ("In domain", ("hotpotqa", "nq", "triviaqa")),
    "out_of_domain": ("Out of domain", ("musique", "2wiki")),
}
"""The paper trains its prober on the first three."""

PAPER_SETUP = "Gemma2-9B with BM25 over Wikipedia"
# Wei et al. 2026, arXiv 2604.15771: (EM, ACC) in percent, in the order of BENCHMARKS.
_PAPER = {
    "none": ((24.6, 37.1), (27.3, 42.7), (52.4, 65.7), (6.1, 9.8), (29.3, 44.5)),
    "single": ((27.8, 42.6), (26.1, 40.7), (46.5, 59.3), (6.4, 15.2), (26.5, 43.8)),
    "probing": ((22.8, 44.7), (34.1, 48.5), (59.3, 65.9), (7.6, 13.9), (26.6, 38.9)),
    "skill": ((24.2, 46.1), (34.3, 49.7), (59.3, 65.9), (7.8, 20.0), (28.9, 52.5)),
}
_ATTEMPT, _MEASURES = TypeAdapter(Attempt), TypeAdapter(Measures)
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class BenchmarkRow:
    title: str
    recorded: list[str]
    missing: list[str]
    questions: int
    methods: MethodTable
    differences: MethodTable
    gate: dict[str, Areas]
    paper: dict[str, Measures]


@dataclass(frozen=True)
class Benchmarks:
    model: str | None
    setup: dict[str, Any]
    paper: str
    rows: dict[str, BenchmarkRow]


@cache
def benchmark_report(folder: Path = FOLDER) -> Benchmarks:
    """A row for each benchmark and pool. One with nothing recorded has no `methods`."""
    recorded = {name: _outcomes(folder / f"{name}.jsonl") for name in BENCHMARKS}
    attempts = {name: _attempts(gate_path(folder, name)) for name in BENCHMARKS}
    groups = {name: (title, (name,)) for name, title in BENCHMARKS.items()} | POOLS
    rows = {}
    for name, (title, members) in groups.items():
        present = [member for member in members if recorded[member]]
        outcomes = _pooled([recorded[member] for member in present])
        stages = by_stage([attempt for member in present for attempt in attempts[member]])
        rows[name] = BenchmarkRow(
            title=title,
            recorded=present,
            missing=[member for member in members if member not in present],
            questions=len({key for its in outcomes.values() for key in its}),
            methods=summarise(outcomes),
            differences=differences(outcomes),
            gate={stage: areas(its) for stage, its in stages.items()},
            paper=_paper(present or list(members)),
        )
    setup = recorded_setup(folder)
    return Benchmarks(setup.get("model"), setup, PAPER_SETUP, rows)


def gate_path(folder: Path, name: str) -> Path:
    return folder / f"{name}-gate.jsonl"


def recorded_setup(folder: Path) -> dict[str, Any]:
    path = folder / "setup.json"
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise SkillRagError(f"{path} is damaged: expected a JSON object.") from error


def _outcomes(path: Path) -> Outcomes:
    def parse(line: bytes) -> tuple[str, str, Measures]:
        row = dict(json.loads(line))
        method, key = str(row.pop("method")), f"{path.stem}/{row.pop('id')}"
        return method, key, _MEASURES.validate_python(row)

    outcomes: Outcomes = {}
    for method, key, measures in _parsed(path, parse, "an id, a method and numbers"):
        outcomes.setdefault(method, {})[key] = measures
    return outcomes


def _attempts(path: Path) -> list[Attempt]:
    attempts = _parsed(path, _ATTEMPT.validate_json, "the gate's verdict on an attempt")
    return [replace(each, question=f"{path.stem}/{each.question}") for each in attempts]


def _parsed(path: Path, parse: Callable[[bytes], _Row], expected: str) -> Iterator[_Row]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield parse(line)
        except (ValueError, KeyError, TypeError) as error:
            raise SkillRagError(f"{path.name}, line {number}: expected {expected}.") from error


def _pooled(parts: list[Outcomes]) -> Outcomes:
    """Only methods that every part has, so that the columns cover the same benchmarks."""
    shared = [it for it in METHODS if parts and all(it in part for part in parts)]
    return {it: {key: row for part in parts for key, row in part[it].items()} for it in shared}


def _paper(names: list[str]) -> dict[str, Measures]:
    """For a pool, the plain mean of its benchmarks."""

    def mean(row: tuple[tuple[float, float], ...], part: int) -> float:
        return round(fmean(row[list(BENCHMARKS).index(name)][part] for name in names) / 100, 4)

    return {method: {"em": mean(row, 0), "acc": mean(row, 1)} for method, row in _PAPER.items()}
