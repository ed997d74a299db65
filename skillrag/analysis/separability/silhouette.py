"""How tight and far apart classes of states are: near 1 if they are, near 0 if they overlap."""

import numpy as np

from skillrag import intervals
from skillrag.analysis.maps.projection import directions
from skillrag.trace import Estimate, States

_FEWEST_PER_CLASS = 5
_MOST_STATES = 2000


def silhouette(vectors: States, labels: np.ndarray, questions: np.ndarray) -> Estimate | None:
    """By cosine distance. scikit-learn's takes no weights, which a quick bootstrap needs."""
    rows = np.random.default_rng(0).permutation(len(vectors))[:_MOST_STATES]
    _, classes, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    if len(sizes) < 2 or sizes.min() < _FEWEST_PER_CLASS:
        return None
    units = directions(vectors[rows])
    distances = 1 - units @ units.T
    np.fill_diagonal(distances, 0)
    # The states as they are, then each resample of them.
    counts = np.vstack([np.ones(len(rows)), intervals.resampled_counts(questions[rows])])
    own, other = np.zeros(counts.shape), np.full(counts.shape, np.inf)
    with np.errstate(invalid="ignore", divide="ignore"):
        for members in classes == np.arange(len(sizes))[:, None]:
            weights = (counts * members).astype(np.float32)
            # A state is not compared with itself, or with its copies in a resample.
            means = weights @ distances / (weights.sum(1, keepdims=True) - weights)
            own = np.where(members, means, own)
            other = np.where(members, other, np.fmin(other, means))
        widths = np.nan_to_num((other - own) / np.maximum(own, other))
    value, *resampled = (counts * widths).sum(1) / counts.sum(1)
    # A resample's nearest other class is the least of noisier means, so its widths run low.
    centred = np.clip(resampled - np.median(resampled) + value, -1, 1)
    return intervals.percentile_interval(value, centred, len(set(questions[rows])))
