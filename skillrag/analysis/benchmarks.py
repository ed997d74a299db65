"""The five benchmarks: the recorded outcomes, summed up beside the paper's figures."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from pydantic import TypeAdapter

from skillrag.analysis.comparison import Outcomes, compare_methods
from skillrag.analysis.gate_curves import Attempt, areas, by_stage
from skillrag.analysis.metrics import Measures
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
_ATTEMPT = TypeAdapter(Attempt)
_Row = TypeVar("_Row")


@cache
def benchmark_report(folder: Path = FOLDER) -> dict[str, Any]:
    """A row for each benchmark and pool. One with nothing recorded has no `methods`."""
    recorded = {name: _outcomes(folder / f"{name}.jsonl") for name in BENCHMARKS}
    judged = {name: _attempts(gate_path(folder, name)) for name in BENCHMARKS}
    groups = {name: (title, (name,)) for name, title in BENCHMARKS.items()} | POOLS
    rows = {}
    for name, (title, members) in groups.items():
        present = [member for member in members if recorded[member]]
        outcomes = _pooled([recorded[member] for member in present])
        stages = by_stage([attempt for member in present for attempt in judged[member]])
        rows[name] = {
            "title": title,
            "recorded": present,
            "missing": [member for member in members if member not in present],
            "questions": len({key for its in outcomes.values() for key in its}),
            **compare_methods(outcomes),
            "gate": {stage: areas(attempts) for stage, attempts in stages.items()},
            "paper": _paper(present or list(members)),
        }
    setup = recorded_setup(folder)
    return {"model": setup.get("model"), "setup": setup, "paper": PAPER_SETUP, "rows": rows}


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
        return method, key, {name: float(it) for name, it in row.items()}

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
    shared = [method for method in METHODS if parts and all(method in part for part in parts)]
    return {
        method: {key: row for part in parts for key, row in part[method].items()}
        for method in shared
    }


def _paper(names: list[str]) -> dict[str, dict[str, float]]:
    """For a pool, the plain mean of its benchmarks."""
    columns = [list(BENCHMARKS).index(name) for name in names]
    return {
        method: {
            measure: round(fmean(row[column][part] for column in columns) / 100, 4)
            for part, measure in enumerate(("em", "acc"))
        }
        for method, row in _PAPER.items()
    }
