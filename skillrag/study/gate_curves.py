"""How well the gate tells right attempts from wrong ones, and whether its numbers mean it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from skillrag import intervals
from skillrag.study.grading import judge
from skillrag.trace import Estimate, Question, Trace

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
                question.id, stage, right, verdict.confidence, verdict.threshold, round_.logprob
            )
    return found


def areas(attempts: list[Attempt]) -> Mapping[str, Estimate | None]:
    right, questions = [each.right for each in attempts], [each.question for each in attempts]
    return {
        "auroc": intervals.auroc(right, [each.confidence for each in attempts], questions),
        "logprob_auroc": intervals.auroc(right, [each.logprob for each in attempts], questions),
    }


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
