"""Arithmetic that every probe of hidden states shares."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skillrag.trace import States

Floats = NDArray[np.floating]


def unit_scale(states: States) -> States:
    """States with a root mean square of one, so that layers and precisions are comparable."""
    size = np.sqrt(np.square(states, dtype=np.float32).mean(-1, keepdims=True))
    return np.asarray(states / np.maximum(size, 1e-12), dtype=np.float32)


def softmax(logits: Sequence[float]) -> list[float]:
    odds = np.exp(np.array(logits) - max(logits, default=0.0))
    return list((odds / odds.sum()).tolist())


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def logit(probability: float) -> float:
    bounded = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(bounded / (1 - bounded))
