"""95% intervals. Whole questions are resampled, since one question's rounds are not independent."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from skillrag.trace import Estimate

_RESAMPLES = 2000
_Z = 1.959964
_SIGNED = (-1.0, 1.0)

Bounds = tuple[float, float]


def mean(values: Sequence[float], bounds: Bounds | None = None) -> Estimate | None:
    """The mean of one value per question, with a percentile bootstrap interval.

    `bounds` are the least and the greatest value possible. By default they are 0 and 1, -1 and 1
    if a value is negative, and for larger values they reach twice as far as the largest.
    """
    if not values:
        return None
    data, random = np.asarray(values, dtype=float), np.random.default_rng(0)
    if bounds is None:
        largest = float(np.abs(data).max())
        reach = 1.0 if largest <= 1 else 2 * largest
        bounds = (-reach if data.min() < 0 else 0.0, reach)
    means = [random.choice(data, (100, len(data))).mean(1) for _ in range(_RESAMPLES // 100)]
    return _widened(percentile_interval(data.mean(), means, len(data), bounds), bounds)


def difference(values: Sequence[float]) -> Estimate | None:
    """The mean of one difference per question between two shares or scores."""
    return mean(values, _SIGNED)


def share(outcomes: Sequence[float]) -> Estimate | None:
    """A share of questions, with Wilson's interval: a bootstrap has no width at 0 or 1."""
    if not outcomes:
        return None
    n, value = len(outcomes), float(np.mean(outcomes))
    centre = (value + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    reach = _Z * np.sqrt(value * (1 - value) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Estimate(value, max(float(centre - reach), 0.0), min(float(centre + reach), 1.0), n)


def auroc(right: ArrayLike, scores: ArrayLike, questions: ArrayLike) -> Estimate | None:
    """None unless there are both right and wrong attempts."""
    labels, values = np.asarray(right, dtype=bool), np.asarray(scores, dtype=float)
    if labels.all() or not labels.any():
        return None
    order = np.argsort(values)
    _, ties = np.unique(values[order], return_index=True)
    # The first sample is the data as it stands. All are done at once, or a report would crawl.
    weights = np.vstack([np.ones(len(labels)), resampled_counts(questions)])[:, order]
    rights = np.add.reduceat(weights * labels[order], ties, axis=1)
    wrongs = np.add.reduceat(weights, ties, axis=1) - rights
    beaten = (rights * (wrongs.cumsum(1) - wrongs / 2)).sum(1)
    with np.errstate(invalid="ignore"):
        areas = beaten / (rights.sum(1) * wrongs.sum(1))
    return percentile_interval(areas[0], areas[1:], len(np.unique(questions)), (0.0, 1.0))


def resampled_counts(questions: ArrayLike) -> np.ndarray:
    """How often each bootstrap sample holds each row. A question's rows stay together."""
    _, groups = np.unique(questions, return_inverse=True)
    count, random = groups.max() + 1, np.random.default_rng(0)
    return random.multinomial(count, np.full(count, 1 / count), _RESAMPLES // 2)[:, groups]


def percentile_interval(
    value: float, resampled: ArrayLike, n: int, bounds: Bounds = _SIGNED
) -> Estimate:
    low, high = np.nanpercentile(np.asarray(resampled, dtype=float), [2.5, 97.5])
    estimate = Estimate(float(value), float(low), float(high), n)
    return _widened(estimate, bounds) if np.isclose(low, high) else estimate


def _widened(estimate: Estimate, bounds: Bounds) -> Estimate:
    """With room for questions unlike any seen, which resampling cannot imagine.

    Their share may be as large as the top of Wilson's interval for 0 of n, and they may lie at
    either bound.
    """
    value, unseen = estimate.value, _Z**2 / (estimate.n + _Z**2)
    low, high = (value + unseen * (bound - value) for bound in bounds)
    return replace(estimate, low=min(estimate.low, low), high=max(estimate.high, high))
