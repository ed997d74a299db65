"""What other thresholds would have done, replayed from recorded rounds. Nothing is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from skillrag import intervals
from skillrag.grading.verdicts import judge
from skillrag.settings import THRESHOLDS
from skillrag.trace import Estimate, Question, Trace


@dataclass(frozen=True)
class ReplayedRound:
    confidence: float
    threshold: float
    searches: int
    right: bool


@dataclass(frozen=True)
class Replay:
    accuracy: Estimate | None
    saved: Estimate
    """The share of the baseline's searches that are not made."""
    searches: float


@dataclass(frozen=True)
class SweepPoint(Replay):
    threshold: float


@dataclass(frozen=True)
class Sweep:
    method: str
    baseline: Replay
    points: list[SweepPoint]


Sweeps = dict[Literal["loop", "first_gate"], Sweep | None]
Runs = Mapping[str, Sequence[ReplayedRound]]
"""Rounds by question id."""


def rounds_to_replay(trace: Trace, question: Question) -> list[ReplayedRound]:
    """Empty unless the question has an answer, so that accuracy here is the methods' ACC."""
    return [
        ReplayedRound(it.confidence, it.verdict.threshold, len(it.queries), right)
        for it in (trace.rounds if question.answers else ())
        if (right := judge(it.answer, question)) is not None
    ]


def threshold_sweeps(by_method: Mapping[str, Runs]) -> Sweeps:
    return {"loop": _whole_loop(by_method), "first_gate": _first_gate(by_method)}


def _whole_loop(by_method: Mapping[str, Runs]) -> Sweep | None:
    """One threshold for every gate, against the run as it was recorded.

    Above the least confident accepted attempt, a run would need rounds that it never made.
    """
    method = next((name for name in ("skill", "probing") if by_method.get(name)), None)
    if method is None:
        return None
    runs = list(by_method[method].values())
    accepted = [run[-1].confidence for run in runs if run[-1].confidence >= run[-1].threshold]
    known = [threshold for threshold in THRESHOLDS if threshold <= min(accepted, default=1)]
    recorded = [_replay(run, None) for run in runs]
    replays = {threshold: [_replay(run, threshold) for run in runs] for threshold in known}
    return _sweep(method, recorded, replays)


def _first_gate(by_method: Mapping[str, Runs]) -> Sweep | None:
    """Keep the closed-book answer or retrieve once, against always retrieving."""
    closed = {
        question_id: run[0]
        for method in ("none", "probing", "skill")
        for question_id, run in by_method.get(method, {}).items()
    }
    single = by_method.get("single", {})
    pairs = [(closed[id_], run[0]) for id_, run in single.items() if id_ in closed]
    if not pairs:
        return None

    def at(threshold: float) -> list[tuple[bool, int]]:
        kept = [first if first.confidence >= threshold else second for first, second in pairs]
        return [(each.right, each.searches) for each in kept]

    return _sweep("single", at(np.inf), {threshold: at(threshold) for threshold in THRESHOLDS})


def _replay(run: Sequence[ReplayedRound], threshold: float | None) -> tuple[bool, int]:
    """Whether the final answer is right, and the searches made, by the loop's own rule."""
    searches = 0
    for round_ in run:
        searches += round_.searches
        if round_.confidence >= (round_.threshold if threshold is None else threshold):
            return round_.right, searches
    return max(run, key=lambda round_: round_.confidence).right, searches


def _sweep(
    method: str, baseline: list[tuple[bool, int]], replays: Mapping[float, list[tuple[bool, int]]]
) -> Sweep:
    counts = intervals.resampled_counts(np.arange(len(baseline))).astype(float)
    usual = np.array([searches for _, searches in baseline], dtype=float)
    usual_totals = (counts @ usual).clip(1)

    def summary(outcomes: list[tuple[bool, int]]) -> Replay:
        right, searches = np.array(outcomes, dtype=float).T
        accuracy, fewer = intervals.share(right.tolist()), usual - searches
        saved = intervals.percentile_interval(
            fewer.sum() / max(usual.sum(), 1), counts @ fewer / usual_totals, len(outcomes)
        )
        return Replay(accuracy, saved, float(searches.mean()))

    points = [SweepPoint(**vars(summary(its)), threshold=at) for at, its in replays.items()]
    return Sweep(method, summary(baseline), points)
