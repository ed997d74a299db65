"""One labelled attempt, as the probes learn from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from skillrag.model.requests import Reply
from skillrag.trace import EvidenceState

Stage = Literal["before", "after", "after_skills", "planted"]
"""Closed-book, after one retrieval, after a skill, or with planted evidence."""

Folds = list[tuple[np.ndarray, np.ndarray]]
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Attempt:
    question: str
    stage: Stage
    right: bool
    reply: Reply
    checked: Reply | None = None
    """The check turn's reply."""
    evidence: EvidenceState | None = None
    """Its true state, where that is known."""
    word_overlap: float = 0.0
    """The share of the question's words in the passages: a control that reads no hidden state."""

    @property
    def closed_book(self) -> bool:
        return self.stage == "before"


def folds_of(attempts: Sequence[Attempt]) -> Folds:
    """Rows to train and to test on. All attempts at one question are in one fold."""
    right, questions = [it.right for it in attempts], [it.question for it in attempts]
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    return list(splitter.split(right, right, questions))
