"""How well the gate tells right attempts from wrong ones, and whether its numbers mean it."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np
from sklearn.metrics import roc_curve

from skillrag import intervals
from skillrag.analysis.encoding import Estimates
from skillrag.grading.verdicts import is_right_answer
from skillrag.trace import LOGGED, Estimate, Question, Trace

STAGES = {"before": "before retrieval", "after": "after retrieval", "after_skills": "after a skill"}
_BINS = 5
# The other methods gather their passages in ways that the gate's stages do not describe.
_SHARING = ("none", "single", "probing", "skill", LOGGED)

Score = Literal["auroc", "states_auroc", "logprob_auroc"]
Areas = Estimates[Score]


@dataclass(frozen=True)
class Attempt:
    question: str
    stage: str
    right: bool | None
    """None where the judge cannot tell."""
    confidence: float
    threshold: float
    logprob: float
    states: float | None
    """The paper's form of the prober, the layers' plain mean. None where no prober judged."""


@dataclass(frozen=True)
class OperatingPoint:
    wrong_passed: float
    right_passed: float
    threshold: float


@dataclass(frozen=True)
class Roc:
    wrong_passed: list[float]
    right_passed: list[float]
    thresholds: list[float]
    as_run: OperatingPoint


@dataclass(frozen=True)
class Bin(Estimate):
    """The share of right attempts among those of about this confidence."""

    confidence: float


@dataclass(frozen=True)
class Curves:
    roc: Roc | None
    calibration: list[Bin]
    cannot_tell: int
    """Attempts with no verdict, which the curves and their areas leave out."""


def attempts_of(trace: Trace, question: Question) -> dict[tuple[object, ...], Attempt]:
    """Methods share their first rounds, which get the same key and so count once per question."""
    if trace.method not in _SHARING:
        return {}
    found: dict[tuple[object, ...], Attempt] = {}
    first = next((round_ for round_ in trace.rounds if not round_.closed_book), None)
    for index, round_ in enumerate(trace.rounds):
        stage = "before" if round_.closed_book else "after" if round_ is first else "after_skills"
        right, gate = is_right_answer(round_.answer, question), round_.verdict
        if (question.answers or right is not None) and (stage != "after_skills" or round_.skill):
            states = fmean(gate.by_layer) if gate.by_layer else None
            found[question.id, stage, round_.skill and index] = Attempt(
                question.id, stage, right, gate.confidence, gate.threshold, round_.logprob, states
            )
    return found


def by_stage(attempts: Collection[Attempt]) -> dict[str, list[Attempt]]:
    return {stage: [each for each in attempts if each.stage == stage] for stage in STAGES}


def areas(attempts: list[Attempt]) -> Areas:
    attempts = [each for each in attempts if each.right is not None]
    right, questions = [bool(it.right) for it in attempts], [it.question for it in attempts]
    scores: dict[Score, list[float]] = {
        "auroc": [each.confidence for each in attempts],
        "states_auroc": [each.states for each in attempts if each.states is not None],
        "logprob_auroc": [each.logprob for each in attempts],
    }
    return {
        name: intervals.auroc(right, its, questions) if len(its) == len(right) else None
        for name, its in scores.items()
    }


def curves(made: list[Attempt]) -> Curves:
    attempts = [each for each in made if each.right is not None]
    cannot_tell = len(made) - len(attempts)
    right = np.array([each.right for each in attempts], dtype=bool)
    confidence = np.array([each.confidence for each in attempts])
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    calibration = [
        Bin(share.value, share.low, share.high, share.n, float(confidence[bins == one].mean()))
        for one in range(_BINS)
        if (share := intervals.share(right[bins == one].tolist()))
    ]
    if right.all() or not right.any():
        return Curves(None, calibration, cannot_tell)
    passed = confidence >= [each.threshold for each in attempts]
    as_run = OperatingPoint(passed[~right].mean(), passed[right].mean(), attempts[0].threshold)
    xs, ys, thresholds = (
        np.minimum(it, 1).round(4).tolist() for it in roc_curve(right, confidence)
    )
    return Curves(Roc(xs, ys, thresholds, as_run), calibration, cannot_tell)
