"""A study's summary as one HTML file. It has no script, and loads nothing."""

from collections import defaultdict
from itertools import cycle
from typing import Any

import numpy as np

from skillrag.analysis.maps.study_maps import study_map
from skillrag.analysis.summary import Summary, percent
from skillrag.diagnosis.causes import CAUSES
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.ui.display.palette import NEUTRAL, PALE, STYLES
from skillrag.ui.display.rendering import render

_MAP_SIZE = np.array([560, 400])
_MARGIN = 18
_RIGHT, _UNJUDGED = "ended right", "not judged"


def report_html(summary: Summary) -> str:
    try:
        groups, why_no_map = _map_groups(summary), ""
    except SkillRagError as error:
        groups, why_no_map = [], str(error)
    return render(
        "report",
        summary=summary,
        found=summary.found,
        rules=CAUSES,
        methods=METHODS,
        percent=percent,
        groups=groups,
        why_no_map=why_no_map,
        size=_MAP_SIZE.tolist(),
    )


def _map_groups(summary: Summary) -> list[dict[str, Any]]:
    """The map's points by how their question ended, in the picture's own coordinates."""
    drawn = study_map(summary.found.study)
    rounds, points = drawn.failures, drawn.coordinates
    shares = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    places = _MARGIN + np.abs([0, 1] - shares) * (_MAP_SIZE - 2 * _MARGIN)
    graded = {each.question.id: each for each in summary.found.graded}
    by_ending = defaultdict(list)
    for attempt, (x, y) in zip(rounds, places.round(1).tolist(), strict=True):
        if each := graded.get(attempt.trace.id):
            ending = each.cause.name if each.cause else _RIGHT if each.right else _UNJUDGED
            by_ending[ending].append({"x": x, "y": y, "question": each.question.question})
    styles = {_RIGHT: NEUTRAL, _UNJUDGED: PALE} | dict(zip(summary.causes(), cycle(STYLES)))
    return [
        {"name": name, "style": style, "points": by_ending[name]}
        for name, style in styles.items()
        if name in by_ending
    ]
