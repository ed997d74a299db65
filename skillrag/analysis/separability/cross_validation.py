"""Scoring a classifier on questions that it was not trained on, beside shuffled labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold

from skillrag import intervals
from skillrag.analysis.separability.classifier import held_out_predictions
from skillrag.analysis.separability.controls import Sample
from skillrag.trace import Estimate

_FOLDS = 5
_PERMUTATIONS = 999


@dataclass(frozen=True)
class LayerScore:
    layer: int
    score: Estimate
    shuffled: Estimate
    """The mean over shuffled labels, and the range that holds 95% of them."""
    margin: Estimate
    """The score less the better control's, on the same resampled questions."""
    p: float


class CrossValidation:
    """The folds, shuffles and resamples that the states and the controls all face."""

    def __init__(self, samples: Sequence[Sample], paired: bool = False) -> None:
        """`paired` says that every question has each label once."""
        self.names, self.labels = np.unique([each.label for each in samples], return_inverse=True)
        self.questions = np.array([each.question for each in samples])
        groups = np.unique(self.questions, return_inverse=True)[1]
        self.folds = list(
            GroupKFold(_FOLDS, shuffle=True, random_state=0).split(self.labels, groups=groups)
        )
        shuffled = _shuffled(self.labels, groups, paired)
        self.labellings = np.vstack([self.labels, shuffled]).astype(np.int8)
        """The true labels, then the shuffled ones."""
        self._counts = np.vstack([np.ones(len(groups)), intervals.resampled_counts(groups)])
        self._paired = paired
        self._n = int(groups.max()) + 1

    def control(self, inputs: np.ndarray) -> np.ndarray:
        predicted = held_out_predictions(inputs, self.labellings[:1], self.folds, self._paired)
        return self.accuracies(predicted[0])

    def against_controls(self, layer: int, predicted: np.ndarray, best: np.ndarray) -> LayerScore:
        hits, members = predicted == self.labellings, self.labellings
        recalls = [
            (hits & (members == one)).sum(1) / (self.labels == one).sum()
            for one in range(len(self.names))
        ]
        true, *chance = np.mean(recalls, axis=0)
        accuracies = self.accuracies(predicted[0])
        return LayerScore(
            layer,
            score=self.estimate(accuracies),
            shuffled=intervals.percentile_interval(np.mean(chance), chance, self._n),
            margin=self.estimate(accuracies - best),
            p=(1 + int(np.sum(np.array(chance) >= true - 1e-12))) / (1 + len(chance)),
        )

    def estimate(self, accuracies: np.ndarray) -> Estimate:
        return intervals.percentile_interval(accuracies[0], accuracies[1:], self._n)

    def accuracies(self, predicted: np.ndarray) -> np.ndarray:
        """Balanced accuracy on the questions as they are, then on each resample of them."""
        members = np.eye(len(self.names))[self.labels]
        hits = members * (predicted == self.labels)[:, None]
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nanmean((self._counts @ hits) / (self._counts @ members), axis=1))


def _shuffled(labels: np.ndarray, groups: np.ndarray, paired: bool) -> np.ndarray:
    """Questions with as many rows swap their labels whole, since rows are not independent.

    Paired labels change places within their question instead.
    """
    by_size: dict[int, list[np.ndarray]] = {}
    for group in range(groups.max() + 1):
        rows = np.flatnonzero(groups == group)
        by_size.setdefault(len(rows), []).append(rows)
    random, shuffled = np.random.default_rng(0), np.empty((_PERMUTATIONS, len(labels)), np.int8)
    for alike in map(np.array, by_size.values()):
        for labelling in shuffled:
            rows = random.permuted(alike, axis=1) if paired else random.permutation(alike)
            labelling[alike] = labels[rows]
    return shuffled
