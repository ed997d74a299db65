"""Gates decide whether an attempt can be trusted."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

import numpy as np

from skillrag.loop.check import Reading
from skillrag.loop.states import Floats, logit, sigmoid, unit_scale
from skillrag.model.requests import Reply
from skillrag.trace import States, Verdict

# Before and after retrieval, until a model is calibrated. Set on SmolLM2's train attempts.
_TOKEN_THRESHOLDS = {True: 0.9, False: 0.88}
# Models say Yes too readily. Set on train attempts of SmolLM3 and Granite.
_YES_THRESHOLD = 0.8


class Gate(Protocol):
    def judge(self, reply: Reply, closed_book: bool, reading: Reading | None = None) -> Verdict: ...


@dataclass(frozen=True)
class UncalibratedGate:
    """For a model with no prober: its Yes in the check turn, or else its tokens' probability."""

    threshold: float | None = None

    def judge(self, reply: Reply, closed_book: bool, reading: Reading | None = None) -> Verdict:
        usual = _YES_THRESHOLD if reading else _TOKEN_THRESHOLDS[closed_book]
        threshold = usual if self.threshold is None else self.threshold
        if reading:
            return Verdict(reading.yes, threshold, "check turn")
        return Verdict(math.exp(fmean(reply.logprobs)), threshold, "token probability")


@dataclass(frozen=True)
class LayerProbes:
    """One small MLP per layer. Every array's first axis is the layer."""

    mean: Floats
    scale: Floats
    hidden_weight: Floats
    hidden_bias: Floats
    output_weight: Floats
    output_bias: Floats

    def probabilities(self, states: States) -> Floats:
        """Per layer, the probability that the attempt is right. Leading axes are kept."""
        inputs = (unit_scale(states) - self.mean) / self.scale
        hidden = np.einsum("...ld,ldh->...lh", inputs, self.hidden_weight) + self.hidden_bias
        logits = (np.maximum(hidden, 0) * self.output_weight).sum(-1) + self.output_bias
        return sigmoid(logits)


@dataclass(frozen=True)
class Head:
    """Puts every round on one probability scale: a logistic regression over `head_inputs`."""

    weights: tuple[float, ...]
    bias: float
    threshold_before: float
    threshold_after: float


@dataclass(frozen=True)
class ProberGate:
    probes: LayerProbes
    head: Head
    threshold: float | None = None

    def judge(self, reply: Reply, closed_book: bool, reading: Reading | None = None) -> Verdict:
        by_layer = self.probes.probabilities(reply.states)
        # A head that was trained with no check turn has no weights for the last inputs.
        inputs = head_inputs(by_layer, reply.logprobs, closed_book, reading)[
            : len(self.head.weights)
        ]
        confidence = sigmoid(np.dot(inputs, self.head.weights) + self.head.bias)
        usual = self.head.threshold_before if closed_book else self.head.threshold_after
        threshold = usual if self.threshold is None else self.threshold
        return Verdict(float(confidence), threshold, "prober", tuple(by_layer.tolist()))


STATE_INPUTS = 2
"""The first so many of `head_inputs` are the paper's form: the layers' plain mean, and the gate."""


def head_inputs(
    by_layer: Floats, logprobs: tuple[float, ...], closed_book: bool, reading: Reading | None
) -> list[float]:
    # Each layer also counts by itself, since the middle ones know far more than the others.
    papers = [logit(float(by_layer.mean())), float(closed_book)]
    checked = (reading.yes, reading.evidence.enough, reading.backed) if reading else (0.5,) * 3
    return [*papers, fmean(logprobs), min(logprobs), *map(logit, [*by_layer.tolist(), *checked])]
