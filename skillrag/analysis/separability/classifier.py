"""A cross-validated linear classifier that is cheap to refit on a thousand labellings.

Ridge regression's weights are linear in the labels: for a class, they are its mean under the
metric (X'X + I)^-1. So each fold is whitened once, without labels, and a labelling costs only its
class means. Each boundary lies midway between two means, which weighs all classes alike.

That metric counts the spread between classes as noise, which hides a class that lies between two
others. For classes of one size, `within` takes that spread out, as linear discriminants do.
"""

from collections.abc import Sequence

import numpy as np

from skillrag.analysis.maps.projection import principal_components

_COMPONENTS = 128
_AT_ONCE = 100

Folds = Sequence[tuple[np.ndarray, np.ndarray]]


def held_out_predictions(
    inputs: np.ndarray, labellings: np.ndarray, folds: Folds, within: bool = False
) -> np.ndarray:
    """For each labelling (a row of class numbers), every input's class when it was held out."""
    return _predictions(_compact(inputs), labellings, folds, within)


def unseen_predictions(inputs: np.ndarray, labels: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """For classes of one size. The `unseen` rows take no part even in finding the components."""
    train, test = np.flatnonzero(~unseen), np.flatnonzero(unseen)
    compact = _compact(inputs, train)
    return np.asarray(_predictions(compact, labels[None], [(train, test)], True)[0, test])


def _predictions(
    compact: np.ndarray, labellings: np.ndarray, folds: Folds, within: bool
) -> np.ndarray:
    predicted, classes = np.empty_like(labellings), np.arange(labellings.max() + 1)
    for train, test in folds:
        centred = compact - compact[train].mean(0)
        spread, axes = np.linalg.eigh(centred[train].T @ centred[train])
        whitened = (centred @ axes / np.sqrt(spread + 1)).astype(np.float32)
        known, unknown = whitened[train], whitened[test]
        for start in range(0, len(labellings), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            members = (labellings[some][:, None, train] == classes[:, None]).astype(np.float32)
            members = members.reshape(-1, len(train))
            sizes = members.sum(1, keepdims=True)
            means = members @ known / np.maximum(sizes, 1)
            if within:
                scores = _discriminants(
                    means.reshape(-1, len(classes), known.shape[1]), len(train), unknown
                )
            else:
                # The mean of a small class is noisy, and so too long: that part is taken off.
                own = members @ np.square(known).sum(1, keepdims=True) / np.maximum(sizes, 1)
                length = (sizes * np.square(means).sum(1, keepdims=True) - own) / (sizes - 1).clip(
                    1
                )
                scores = np.where(sizes > 0, means @ unknown.T - length / 2, -np.inf)
            predicted[some, test] = scores.reshape(-1, len(classes), len(test)).argmax(1)
    return predicted


def _discriminants(means: np.ndarray, count: int, unknown: np.ndarray) -> np.ndarray:
    """By Woodbury's identity, which leaves one small matrix to invert for each labelling."""
    classes = means.shape[1]
    between = means @ means.transpose(0, 2, 1) * count / classes
    weights = np.linalg.solve(np.eye(classes) - between, means)
    return np.asarray(weights @ unknown.T - (weights * means).sum(2, keepdims=True) / 2)


def _compact(inputs: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """Principal components with a total variance of one, so one penalty suits every input."""
    components = principal_components(inputs, _COMPONENTS, known).astype(float)
    variance = (components if known is None else components[known]).var(0).sum()
    return np.asarray(components / (np.sqrt(variance) or 1))
