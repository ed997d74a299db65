"""What the API's measurements return: a few plain figures, and a row for each question."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skillrag.diagnosis.breakdown import Graded
from skillrag.grading.verdicts import declined
from skillrag.loop.conclusion import best_round

COLUMNS = (
    "id", "question", "answer", "declined", "reference", "right", "verdict", "cause",
    "cause_evidence", "cause_is_guess", "confidence", "skills", "passages", "writer",
)  # fmt: skip
_MAY_BE_UNKNOWN = ("right", "right_before", "right_after", "cause_is_guess")


@dataclass(frozen=True)
class _Result:
    _rows: list[dict[str, Any]] = field(repr=False)

    def to_pandas(self) -> pd.DataFrame:
        return table(self._rows)


@dataclass(frozen=True)
class Recall(_Result):
    recall: float
    interval: tuple[float, float]
    missed: list[str]
    """The ids of the questions with some support not found."""


@dataclass(frozen=True)
class Causes(_Result):
    """Its rows are the answers that have a cause."""

    counts: dict[str, int]
    advice: list[str]


@dataclass(frozen=True)
class Comparison(_Result):
    verdict: str
    difference: float | None
    """The share right after, less the share right before. None if no pair is judged."""
    interval: tuple[float, float] | None
    fixed: list[str]
    broken: list[str]


def table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=None if rows else COLUMNS)
    # Nullable, so that a mean or a filter passes over the answers that have no verdict.
    return frame.astype({name: "boolean" for name in _MAY_BE_UNKNOWN if name in frame})


def row_of(each: Graded) -> dict[str, Any]:
    trace, cause = each.trace, each.cause
    best = best_round(trace.rounds)
    return {
        "id": each.question.id,
        "question": each.question.question,
        "answer": trace.answer,
        "declined": declined(trace),
        "reference": list(each.question.answers),
        "right": each.right,
        "verdict": each.judgement.reason,
        "cause": cause and cause.name,
        "cause_evidence": cause and cause.evidence,
        "cause_is_guess": cause and cause.provisional,
        "confidence": best.confidence,
        "skills": [round_.skill for round_ in trace.rounds if round_.skill],
        "passages": [passage.id for passage in best.passages],
        "writer": trace.writer or trace.model,
    }
