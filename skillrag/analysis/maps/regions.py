"""Parts of a drawn map, each named by what is true of its points.

The parts are found from the points' places alone. Labels only name them afterwards.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from skillrag.analysis.fixability import NO_SKILL, NOT_KNOWN
from skillrag.analysis.maps import failure_table as table
from skillrag.analysis.maps.failure_table import Row
from skillrag.analysis.maps.projection import Points

_MOST_REGIONS = 6
_FEWEST = 5
_MIXED = "mixed"
_MOST = 0.6
"""The share of a region's points of which a thing must be true for it to name the region."""


@dataclass(frozen=True)
class Region:
    x: float
    y: float
    facts: list[str]


def regions(points: Points, rows: Sequence[Row]) -> list[Region]:
    """One about which nothing is known is left out."""
    found = []
    for members in _parts(points):
        inside = [rows[member] for member in members]
        evidence, source = _evidence(inside), _source(inside, rows)
        # Two lines at most, or the names would hide the points.
        leading = source if source and (not evidence or evidence.endswith(_MIXED)) else evidence
        facts = [leading, _fix(inside) or _ending(inside)]
        if any(facts):
            found.append(_region(points[members], [fact for fact in facts if fact]))
    return found


def evidence_regions(points: Points, evidence: Sequence[str]) -> list[Region]:
    """For a small map: the same parts, with one name for all that share a state of evidence."""
    merged: defaultdict[str, list[int]] = defaultdict(list)
    for members in _parts(points):
        state, share = _commonest(evidence[member] for member in members)
        if state:
            merged[f"mostly {state}" if share >= _MOST else _MIXED] += members
    return [_region(points[members], [f"evidence {name}"]) for name, members in merged.items()]


def _parts(points: Points) -> list[list[int]]:
    count = int(np.clip(np.sqrt(len(points)) / 2, 2, _MOST_REGIONS))
    with warnings.catch_warnings(action="ignore"):
        labels = KMeans(count, n_init=5, random_state=0).fit_predict(points)
    return [np.flatnonzero(labels == part).tolist() for part in np.unique(labels)]


def _region(points: Points, facts: list[str]) -> Region:
    # The centre of a scattered part may be empty, so the name goes on its nearest point.
    x, y = points[np.argmin(np.linalg.norm(points - points.mean(0), axis=1))].tolist()
    return Region(x, y, facts)


def _commonest(values: Iterable[str]) -> tuple[str, float]:
    """With its share of those that are known. Nothing if too few are."""
    counts = Counter(value for value in values if value != NOT_KNOWN)
    if counts.total() < _FEWEST:
        return "", 0
    value, times = counts.most_common(1)[0]
    return value, times / counts.total()


def _evidence(rows: Sequence[Row]) -> str:
    true = _commonest(row.evidence for row in rows)
    state, share = true if true[0] else _commonest(row.observed_evidence for row in rows)
    subject = "evidence" if true[0] else "evidence looks"
    return state and (
        f"{subject} {state} in {share:.0%}" if share >= _MOST else f"{subject} {_MIXED}"
    )


def _fix(rows: Sequence[Row]) -> str:
    tried = [row.fixed_here_by.split(", ") for row in rows if row.fixed_here_by]
    if len(tried) < _FEWEST or _commonest(row.gate for row in rows)[0] == table.ACCEPTED:
        return ""
    counts = Counter(skill for skills in tried for skill in skills if skill != NO_SKILL)
    if not counts:
        return f"no skill fixed any of {len(tried)}"
    skill, times = counts.most_common(1)[0]
    return f"{skill} fixed {times} of {len(tried)}"


def _ending(rows: Sequence[Row]) -> str:
    ending, share = _commonest(row.gate for row in rows)
    return f"{share:.0%} {ending}" if share >= _MOST else ""


def _source(rows: Sequence[Row], everywhere: Sequence[Row]) -> str:
    source, share = _commonest(row.data_set for row in rows)
    overall = sum(row.data_set == source for row in everywhere) / len(everywhere)
    # At least halfway from its share of the whole map to all.
    marked = share >= max(_MOST, (1 + overall) / 2) and share > overall
    return f"{share:.0%} from “{source}”" if marked and source != table.NO_SOURCE else ""
