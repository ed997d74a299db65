"""The five benchmarks: the recorded outcomes, summed up beside the paper's figures."""

import json
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.home import ASSETS
from skillrag.settings import METHODS
from skillrag.study.comparison import Outcomes, compare_methods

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


@cache
def benchmark_report(folder: Path = FOLDER) -> dict[str, Any]:
    """A row for each benchmark and pool. One with nothing recorded has no `methods`."""
    recorded = {name: _read(folder / f"{name}.jsonl") for name in BENCHMARKS}
    groups = {name: (title, (name,)) for name, title in BENCHMARKS.items()} | POOLS
    rows = {}
    for name, (title, members) in groups.items():
        present = [member for member in members if recorded[member]]
        outcomes = _pooled([recorded[member] for member in present])
        rows[name] = {
            "title": title,
            "recorded": present,
            "missing": [member for member in members if member not in present],
            "questions": len({key for its in outcomes.values() for key in its}),
            **compare_methods(outcomes),
            "paper": _paper(present or list(members)),
        }
    setup = _setup(folder / "setup.json")
    return {"model": setup.get("model"), "setup": setup, "paper": PAPER_SETUP, "rows": rows}


def _read(path: Path) -> Outcomes:
    outcomes: Outcomes = {}
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = dict(json.loads(line))
            method, key = str(row.pop("method")), f"{path.stem}/{row.pop('id')}"
            outcomes.setdefault(method, {})[key] = {name: float(it) for name, it in row.items()}
        except (ValueError, KeyError, TypeError) as error:
            raise SkillRagError(
                f"{path.name}, line {number}: expected an id, a method and numbers."
            ) from error
    return outcomes


def _setup(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise SkillRagError(f"{path} is damaged: expected a JSON object.") from error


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
