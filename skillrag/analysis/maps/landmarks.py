"""What helps a reader get their bearings on a map. Neither moves a point or sees a label."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from skillrag.analysis.maps.projection import Points
from skillrag.corpus.terms import words

_CELLS = 72
_MARGIN = 0.15
_MOST_REGIONS = 9
_FEWEST_QUESTIONS = 3
_LEAST_LIFT = 1.8


def density(points: Points) -> dict[str, Any]:
    """How crowded the picture is, from 0 to 1, on a grid."""
    low, high = points.min(0), points.max(0)
    margin = _MARGIN * (high - low) + 1e-6
    extent = list(zip(low - margin, high + margin, strict=True))
    counts, xs, ys = np.histogram2d(points[:, 0], points[:, 1], _CELLS, extent)
    smooth = gaussian_filter(counts.T, 5.5 * len(points) ** (-1 / 6))
    return {
        "x": ((xs[1:] + xs[:-1]) / 2).tolist(),
        "y": ((ys[1:] + ys[:-1]) / 2).tolist(),
        "z": (smooth / smooth.max()).round(3).tolist(),
    }


def keywords(points: Points, questions: Sequence[str]) -> list[dict[str, Any]]:
    """For each part of the picture that has any, the words its questions use far more often."""
    used = {question: _content_words(question) for question in set(questions)}
    overall = Counter(word for its in used.values() for word in its)
    count = int(np.clip(np.sqrt(len(used)) / 1.5, 2, _MOST_REGIONS))
    with warnings.catch_warnings(action="ignore"):
        regions = KMeans(count, random_state=0).fit(points)
    found: list[dict[str, Any]] = []
    taken: set[str] = set()
    for region, (x, y) in enumerate(regions.cluster_centers_.tolist()):
        inside = {questions[row] for row in np.flatnonzero(regions.labels_ == region).tolist()}
        weights = {}
        for word, times in Counter(word for each in inside for word in used[each]).items():
            lift = (times / len(inside)) / (overall[word] / len(used))
            if times >= _FEWEST_QUESTIONS and lift >= _LEAST_LIFT and word not in taken:
                weights[word] = times * np.log(lift)
        if best := sorted(sorted(weights), key=weights.__getitem__, reverse=True)[:2]:
            found.append({"x": x, "y": y, "words": best})
            taken.update(best)
    return found


def _content_words(question: str) -> set[str]:
    found = {word.group().lower() for word in words(question)}
    short = {word for word in found if word.isascii() and len(word) < 4}
    return found.difference(short, ENGLISH_STOP_WORDS, ["does", "what's"])
