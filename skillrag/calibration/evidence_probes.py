"""Fitting the probes for `evidence` and `backed`, and measuring them on real retrievals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from sklearn.linear_model import LogisticRegression

from skillrag import intervals
from skillrag.calibration.attempts import FOLDS, Attempt, Folds
from skillrag.loop.check import EvidenceProbes, Reading, probe_inputs, reading_of
from skillrag.loop.states import Floats
from skillrag.trace import Estimate, EvidenceState

_STATES: tuple[EvidenceState, ...] = get_args(EvidenceState)
# With thousands of inputs and hundreds of examples, the penalty has to be heavy.
_PENALTY_PER_INPUT = 0.05
_NEVER = -30.0
"""The logit of a state that no example was in, as `partial` among one-passage questions."""


@dataclass(frozen=True)
class TrainedEvidence:
    probes: EvidenceProbes | None
    """None where too few attempts have known support."""
    held_out: dict[Attempt, Reading]
    """For each checked attempt, the reading of probes that had not seen its question."""
    auroc: dict[str, Estimate | None]


def train_evidence_probes(attempts: Sequence[Attempt], folds: Folds) -> TrainedEvidence:
    held_out: dict[Attempt, Reading] = {}
    probes = _fit(attempts)
    for train, test in folds:
        unseen = probes and _fit([attempts[row] for row in train])
        for attempt in (attempts[row] for row in test):
            if attempt.checked:
                held_out[attempt] = reading_of(attempt.reply, attempt.checked, unseen)
    real = [it for it in held_out if it.evidence and it.stage != "planted"]
    scores = {
        **({"probes": [held_out[it].evidence.enough for it in real]} if probes else {}),
        "check turn": [held_out[it].yes for it in real],
        "word overlap": [it.word_overlap for it in real],
    }
    enough, questions = [it.evidence == "enough" for it in real], [it.question for it in real]
    auroc = {name: intervals.auroc(enough, it, questions) for name, it in scores.items() if real}
    return TrainedEvidence(probes, held_out, auroc)


def _fit(attempts: Sequence[Attempt]) -> EvidenceProbes | None:
    known = [it for it in attempts if _has_sure_label(it)]
    backed = np.array([it.right and it.evidence == "enough" for it in known])
    if min(backed.sum(), sum(it.evidence != "enough" for it in known)) < FOLDS:
        return None
    inputs = np.stack(
        [probe_inputs(it.reply.states, it.checked.states) for it in known if it.checked]
    )
    mean, scale = inputs.mean(0), inputs.std(0) + 1e-6
    inputs = (inputs - mean) / scale
    weight, bias = np.zeros((len(_STATES) + 1, len(mean))), np.full(len(_STATES) + 1, _NEVER)
    of_states = _regression(inputs, np.array([_STATES.index(it.evidence) for it in known]))
    if len(seen := of_states.classes_) == 2:
        # Of two classes, scikit-learn gives only the second's logit. The first's is zero.
        bias[seen[0]], seen = 0.0, seen[1:]
    weight[seen], bias[seen] = of_states.coef_, of_states.intercept_
    of_backed = _regression(inputs, backed)
    weight[-1:], bias[-1:] = of_backed.coef_, of_backed.intercept_
    return EvidenceProbes(mean, scale, weight, bias)


def _has_sure_label(attempt: Attempt) -> bool:
    """A right answer without the known support may well rest on a passage that nobody listed."""
    doubtful = attempt.right and attempt.evidence != "enough" and attempt.stage != "planted"
    return bool(attempt.checked and attempt.evidence) and not doubtful


def _regression(inputs: Floats, labels: np.ndarray) -> LogisticRegression:
    inverse_penalty = 1 / (_PENALTY_PER_INPUT * inputs.shape[1])
    return LogisticRegression(C=inverse_penalty, max_iter=1000).fit(inputs, labels)
