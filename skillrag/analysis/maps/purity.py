"""What a drawn map groups its points by, measured against labels that it was not fitted on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from skillrag import intervals
from skillrag.analysis.encoding import Estimates
from skillrag.analysis.maps.failure_map import RecordedRound
from skillrag.analysis.maps.projection import Points
from skillrag.trace import LOGGED, Estimate, Question

Label = Literal["evidence", "topic", "skill"]
Purities = Estimates[Label]

_NEIGHBOURS = 10
_CLEAR, _WEAK = 0.4, 0.05
_MEANINGS: dict[Label, str] = {
    "evidence": "how much of the evidence was found",
    "topic": "topic",
    "skill": "the skill that was chosen next",
}


def purity(
    points: Points, labels: Sequence[str | None], questions: Sequence[str]
) -> Estimate | None:
    """The share of a point's 10 nearest neighbours, from other questions, that have its label.

    It is rescaled so that chance is 0 and all is 1. Points without a label take no part.
    """
    rows = [row for row, label in enumerate(labels) if label is not None]
    if len({labels[row] for row in rows}) < 2:
        return None
    classes = np.unique([str(labels[row]) for row in rows], return_inverse=True)[1]
    groups = np.unique([questions[row] for row in rows], return_inverse=True)[1]
    own = np.bincount(groups)
    if len(rows) - own.max() < _NEIGHBOURS:
        return None
    nearest = KDTree(points[rows]).query(points[rows], _NEIGHBOURS + own.max())[1]
    others = groups[nearest] != groups[:, None]
    taken = others & (others.cumsum(1) <= _NEIGHBOURS)
    shares = (taken & (classes[nearest] == classes[:, None])).sum(1) / _NEIGHBOURS

    pairs = list(zip(groups, classes, strict=True))
    own_alike = np.array(list(map(Counter(pairs).get, pairs)))
    chances = (np.bincount(classes)[classes] - own_alike) / (len(rows) - own[groups])
    counts = np.vstack([np.ones(len(rows)), intervals.resampled_counts(groups)])
    value, *resampled = counts @ (shares - chances) / (counts @ (1 - chances))
    return intervals.percentile_interval(value, resampled, len(own))


def map_purities(
    rounds: Sequence[RecordedRound], points: Points, questions: Mapping[str, Question]
) -> Purities:
    asked = [questions[each.trace.id] for each in rounds]
    # The source of a logged answer is the system that wrote it.
    logged = any(each.trace.method == LOGGED for each in rounds)
    pairs = zip(asked, rounds, strict=True)
    labels: dict[Label, Sequence[str | None]] = {
        "evidence": [question.evidence_in(each.round.passages) for question, each in pairs],
        "topic": [None if logged else question.source for question in asked],
        "skill": [each.round.routed for each in rounds],
    }
    texts = [question.question for question in asked]
    return {name: purity(points, its, texts) for name, its in labels.items()}


def among_failures(evidence: Estimate | None) -> str:
    """A map can group by evidence only because its accepted answers lie apart."""
    if evidence is None:
        return ""
    return f"Among the failures alone, the figure for the evidence is {evidence.value:z.2f}."


def what_separates(purities: Purities) -> str:
    """In plain sentences, the strongest grouping first. Empty if nothing could be measured."""
    found: dict[str, list[str]] = {}
    measured = [(name, it) for name, it in purities.items() if it]
    for name, it in sorted(measured, key=lambda pair: -pair[1].value):
        how = "groups points" if it.value >= _CLEAR else "groups points only weakly"
        how = how if it.value >= _WEAK and it.low > 0 else "does not group points"
        found.setdefault(how, []).append(f"by {_MEANINGS[name]} ({it.value:z.2f})")
    return " ".join(
        f"{'It' if order else 'This map'} {how} {(' or ' if 'not' in how else ' and ').join(by)}."
        for order, (how, by) in enumerate(found.items())
    )
