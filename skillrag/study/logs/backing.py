"""The probability that passages back an answer, from three signs that each miss some faults."""

import math
from dataclasses import dataclass
from typing import Any

_MOST_LOG_ODDS = 12.0


@dataclass(frozen=True)
class Logistic:
    slopes: tuple[float, ...]
    bias: float

    @classmethod
    def from_fit(cls, scaler: Any, regression: Any) -> "Logistic":
        """Over the raw features, from scikit-learn's regression on scaled ones."""
        slopes = regression.coef_[0] / scaler.scale_
        return cls(tuple(slopes.tolist()), float(regression.intercept_[0] - slopes @ scaler.mean_))

    def of(self, *features: float) -> float:
        total = self.bias + sum(a * b for a, b in zip(self.slopes, features, strict=True))
        return (1 + math.tanh(total / 2)) / 2


# Fitted on a train split by `python -m scripts.measure_observer fit`.
GIST = Logistic(slopes=(0.21, 7.79), bias=-4.63)
DETAILS = Logistic(slopes=(-0.23,), bias=0.92)


@dataclass(frozen=True)
class Signs:
    yes: float
    """The observer's probability that everything in the answer is backed."""
    overlap: float
    """The share of the answer's words that the passages have."""
    altered: float = 0.0
    """The log-odds by which the observer prefers a passage's number, name or negation, or 0."""

    @property
    def gist(self) -> float:
        return GIST.of(log_odds(self.yes), self.overlap)

    @property
    def backed(self) -> float:
        """An answer must keep to the passages as a whole, and in each detail."""
        return self.gist * DETAILS.of(self.altered) / DETAILS.of(0.0)


def log_odds(probability: float) -> float:
    least = math.exp(-_MOST_LOG_ODDS)
    return math.log(max(probability, least) / max(1 - probability, least))
