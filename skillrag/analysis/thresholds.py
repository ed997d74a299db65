"""What other thresholds would have done, replayed from recorded rounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from skillrag import intervals
from skillrag.grading.refusals import is_refusal
from skillrag.grading.verdicts import ended_right, judge
from skillrag.loop.methods import METHODS
from skillrag.settings import THRESHOLDS
from skillrag.trace import Estimate, Question, Trace


@dataclass(frozen=True)
class Replay:
    accuracy: Estimate | None
    """The share of runs that end right. One that declines is judged as declining."""
    saved: Estimate
    """The share of the baseline's searches that are not made."""
    searches: float
    answered: Estimate | None
    accuracy_when_answering: Estimate | None
    cannot_tell: int
    """Runs with no verdict, which both accuracies leave out."""
    cut_short: int
    """Runs that would have gone on to rounds that were never made. They count as declining."""


@dataclass(frozen=True)
class SweepPoint(Replay):
    threshold: float


@dataclass(frozen=True)
class Sweep:
    method: str
    recorded: float
    """The threshold that the study ran with at the gate that moves, or at the last if all do."""
    baseline: Replay
    points: list[SweepPoint]


Sweeps = dict[Literal["after", "before", "loop", "first_gate"], Sweep | None]


class Ending(NamedTuple):
    right: bool | None
    answered: bool
    searches: int
    cut_short: bool = False


@dataclass(frozen=True)
class Checkpoint:
    """One round's gate, and how the run ends if it is passed."""

    closed_book: bool
    confidence: float
    threshold: float
    ending: Ending


@dataclass(frozen=True)
class Run:
    checkpoints: tuple[Checkpoint, ...]
    declining: Ending
    """How the run ends if no gate is passed."""

    def ending(self, before: float | None = None, after: float | None = None) -> Ending:
        """With these thresholds before and after retrieval. None is the recorded one."""
        for it in self.checkpoints:
            moved = before if it.closed_book else after
            if it.confidence >= (it.threshold if moved is None else moved):
                return it.ending
        return self.declining


Runs = Mapping[str, Run]
"""By question id."""


def replayable(trace: Trace, question: Question) -> Run:
    checkpoints, searches = [], 0
    for it in trace.rounds:
        searches += len(it.queries)
        ending = Ending(judge(it.answer, question), not is_refusal(it.answer), searches)
        checkpoints.append(Checkpoint(it.closed_book, it.confidence, it.verdict.threshold, ending))
    spare = sum(not it.closed_book for it in trace.rounds) < trace.settings.rounds
    cut_short = trace.outcome == "answered" and METHODS[trace.method].retries and spare
    declining = ended_right(replace(trace, outcome="unsure"), question)
    return Run(tuple(checkpoints), Ending(declining, False, searches, cut_short))


def threshold_sweeps(by_method: Mapping[str, Runs]) -> Sweeps:
    sweeps: Sweeps = {"after": None, "before": None, "loop": None}
    if method := next((name for name in ("skill", "probing") if by_method.get(name)), None):
        runs = list(by_method[method].values())
        recorded = {it.closed_book: it.threshold for run in runs for it in run.checkpoints}
        before, after = recorded[True], recorded.get(False, recorded[True])
        as_run = [run.ending() for run in runs]
        loop = _sweep(method, after, as_run, lambda at: [run.ending(at, at) for run in runs])
        sweeps = {
            "after": _sweep(method, after, as_run, lambda at: [it.ending(None, at) for it in runs]),
            "before": _sweep(method, before, as_run, lambda at: [it.ending(at) for it in runs]),
            "loop": replace(loop, points=[point for point in loop.points if not point.cut_short]),
        }
    return sweeps | {"first_gate": _first_gate(by_method)}


def _first_gate(by_method: Mapping[str, Runs]) -> Sweep | None:
    """Keep the closed-book answer or retrieve once, against always retrieving."""
    closed = {
        question_id: run.checkpoints[0]
        for method in ("none", "probing", "skill")
        for question_id, run in by_method.get(method, {}).items()
    }
    runs = [
        replace(single, checkpoints=(closed[question_id], *single.checkpoints))
        for question_id, single in by_method.get("single", {}).items()
        if question_id in closed
    ]
    if not runs:
        return None
    recorded, always = runs[0].checkpoints[0].threshold, [run.ending(np.inf) for run in runs]
    return _sweep("single", recorded, always, lambda at: [run.ending(at) for run in runs])


def _sweep(
    method: str,
    recorded: float,
    baseline: Sequence[Ending],
    endings_at: Callable[[float], Sequence[Ending]],
) -> Sweep:
    counts = intervals.resampled_counts(np.arange(len(baseline))).astype(float)
    usual = np.array([it.searches for it in baseline], dtype=float)
    usual_totals = (counts @ usual).clip(1)

    def summary(endings: Sequence[Ending]) -> Replay:
        fewer = usual - [it.searches for it in endings]
        saved = fewer.sum() / max(usual.sum(), 1)
        judged = [(it.right, it.answered) for it in endings if it.right is not None]
        return Replay(
            accuracy=intervals.share([right for right, _ in judged]),
            saved=intervals.percentile_interval(saved, counts @ fewer / usual_totals, len(usual)),
            searches=float((usual - fewer).mean()),
            answered=intervals.share([it.answered for it in endings]),
            accuracy_when_answering=intervals.share([it for it, answered in judged if answered]),
            cannot_tell=len(endings) - len(judged),
            cut_short=sum(it.cut_short for it in endings),
        )

    thresholds = sorted({*THRESHOLDS, recorded})
    points = [SweepPoint(**vars(summary(endings_at(at))), threshold=at) for at in thresholds]
    return Sweep(method, recorded, summary(baseline), points)
