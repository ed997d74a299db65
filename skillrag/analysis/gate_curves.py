"""How well the gate tells right attempts from wrong ones, and whether its numbers mean it."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from skillrag import intervals
from skillrag.analysis.comparison import flat
from skillrag.grading.verdicts import judge
from skillrag.trace import Question, Trace

STAGES = {"before": "before retrieval", "after": "after retrieval", "after_skills": "after a skill"}
_BINS = 5


@dataclass(frozen=True)
class Attempt:
    question: str
    stage: str
    right: bool
    confidence: float
    threshold: float
    logprob: float
    states: float | None
    """The paper's form of the prober, the layers' plain mean. None where no prober judged."""


def attempts_of(trace: Trace, question: Question) -> dict[tuple[object, ...], Attempt]:
    """Methods share their first rounds, which get the same key and so count once per question."""
    if trace.method == "wide":
        return {}
    found: dict[tuple[object, ...], Attempt] = {}
    first = next((round_ for round_ in trace.rounds if not round_.closed_book), None)
    for index, round_ in enumerate(trace.rounds):
        stage = "before" if round_.closed_book else "after" if round_ is first else "after_skills"
        right, verdict = judge(round_.answer, question), round_.verdict
        if right is not None and (stage != "after_skills" or round_.skill):
            found[question.id, stage, round_.skill and index] = Attempt(
                question=question.id,
                stage=stage,
                right=right,
                confidence=verdict.confidence,
                threshold=verdict.threshold,
                logprob=round_.logprob,
                states=fmean(verdict.by_layer) if verdict.by_layer else None,
            )
    return found


def by_stage(attempts: Collection[Attempt]) -> dict[str, list[Attempt]]:
    return {stage: [each for each in attempts if each.stage == stage] for stage in STAGES}


def areas(attempts: list[Attempt]) -> dict[str, Any]:
    right, questions = [each.right for each in attempts], [each.question for each in attempts]
    scores = {
        "auroc": [each.confidence for each in attempts],
        "states_auroc": [each.states for each in attempts if each.states is not None],
        "logprob_auroc": [each.logprob for each in attempts],
    }
    return flat(
        {
            name: intervals.auroc(right, its, questions) if len(its) == len(right) else None
            for name, its in scores.items()
        }
    )


def curves(attempts: list[Attempt]) -> dict[str, Any]:
    """The ROC curve, the point on it where the study ran, and the calibration curve."""
    right = np.array([each.right for each in attempts], dtype=bool)
    confidence = np.array([each.confidence for each in attempts])
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    calibration = [
        {"confidence": float(confidence[bins == one].mean()), **asdict(share)}
        for one in range(_BINS)
        if (share := intervals.share(right[bins == one].tolist()))
    ]
    if right.all() or not right.any():
        return {"roc": None, "calibration": calibration}
    passed = confidence >= [each.threshold for each in attempts]
    wrong_passed, right_passed, thresholds = roc_curve(right, confidence)
    roc = {
        "wrong_passed": wrong_passed.round(4).tolist(),
        "right_passed": right_passed.round(4).tolist(),
        "thresholds": np.minimum(thresholds, 1).round(4).tolist(),
        "as_run": {
            "wrong_passed": float(passed[~right].mean()),
            "right_passed": float(passed[right].mean()),
            "threshold": attempts[0].threshold,
        },
    }
    return {"roc": roc, "calibration": calibration}
