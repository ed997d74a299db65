"""The check turn: one Yes/No question after an attempt, and what is read from its reply."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skillrag.loop.program import Program
from skillrag.loop.states import Floats, sigmoid, softmax, unit_scale
from skillrag.model.requests import Reply, Request
from skillrag.trace import Evidence, Message, States

SURELY_ENOUGH = 0.8
"""Below this, a rejected attempt's passages mostly lacked support. Set on train questions."""


@dataclass(frozen=True)
class Reading:
    yes: float
    """The probability of Yes against No, as the model gave it."""
    evidence: Evidence
    backed: float


@dataclass(frozen=True)
class EvidenceProbes:
    """Linear probes on the attempt's layers followed by the check turn's."""

    mean: Floats
    scale: Floats
    weight: Floats
    """A row for each field of `Evidence`, then one for `backed`."""
    bias: Floats

    def read(self, attempt: States, checked: States, yes: float) -> Reading:
        inputs = (probe_inputs(attempt, checked) - self.mean) / self.scale
        *logits, backed = (self.weight @ inputs + self.bias).tolist()
        return Reading(yes, Evidence(*softmax(logits)), float(sigmoid(backed)))


def probe_inputs(attempt: States, checked: States) -> Floats:
    return unit_scale(np.concatenate([attempt, checked])).ravel()


def check(prompt: Sequence[Message], attempt: str, question: str) -> Program[Reply]:
    """It continues the attempt's prompt, so only the question itself is read anew."""
    messages = (*prompt, Message("assistant", attempt), Message("user", question))
    reply: Reply = yield Request(messages, max_tokens=1, options=("Yes", "No"))
    return reply


def reading_of(attempt: Reply, checked: Reply, probes: EvidenceProbes | None) -> Reading:
    yes = checked.option_scores[0]
    if probes:
        return probes.read(attempt.states, checked.states, yes)
    # A bare No does not say whether part of the evidence is there.
    return Reading(yes, Evidence(yes, (1 - yes) / 2, (1 - yes) / 2), yes)
