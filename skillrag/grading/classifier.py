"""The small trained models that weigh what the rules leave open. scripts/judge.py trains them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from skillrag.storage.home import ASSETS

WEIGHTS = ASSETS / "judge.json"


@dataclass(frozen=True)
class Classifier:
    """A logistic regression."""

    weights: dict[str, float]
    bias: float

    def probability(self, features: Mapping[str, float]) -> float:
        logit = self.bias + sum(self.weights[name] * value for name, value in features.items())
        # Rounded, so that no verdict depends on a machine's last digits.
        return round(1 / (1 + math.exp(-logit)), 3)


@cache
def classifiers() -> dict[str, Classifier]:
    """One for references that are a `phrase`, and one for a `sentence`."""
    return TypeAdapter(dict[str, Classifier]).validate_json(WEIGHTS.read_bytes())
