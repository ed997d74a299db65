"""The runs on show as a file: their traces as JSON, or one page that needs nothing else."""

import json
import re
from typing import Any, Literal

import numpy as np
from markupsafe import Markup

from skillrag.diagnosis.export import exported
from skillrag.errors import SkillRagError
from skillrag.study.marks import marks_of
from skillrag.ui.display.map_data import groups_of
from skillrag.ui.display.rendering import render, static_text
from skillrag.ui.tabs.trajectory.comparison import RunComparison
from skillrag.ui.tabs.trajectory.view import ComparisonView

_MAP_SIZE = np.array([440, 380])
_MARGIN = 24


def export(comparison: RunComparison, *, format: Literal["json", "html"]) -> dict[str, str]:
    words = re.findall(r"\w+", comparison.question.question.lower())
    stem = "-".join(["trajectory", *words[:6]])[:60]
    write, type_ = (as_json, "application/json") if format == "json" else (as_html, "text/html")
    return {"file": f"{stem}.{format}", "type": type_, "text": write(comparison)}


def as_json(comparison: RunComparison) -> str:
    marks = marks_of(comparison.collection, comparison.question.question)
    traces = [
        exported(column.trace, comparison.known, comparison.collection_as_seen(column), marks)
        for column in comparison.columns
        if column.timeline.trace
    ]
    if not traces:
        raise SkillRagError("No run has finished yet.")
    return json.dumps(traces, ensure_ascii=False, indent=2)


def as_html(comparison: RunComparison) -> str:
    view = ComparisonView(comparison, controls=False)
    css = Markup(static_text("style.css", "trajectory.css"))
    return render(
        "trajectory/export", view=view, comparison=comparison, css=css, map=_drawing(view)
    )


def _drawing(view: ComparisonView) -> dict[str, Any] | None:
    """The map's points and the paths over them, in the picture's own coordinates."""
    if (failure_map := view.comparison.recording.map) is None:
        return None
    low, span = failure_map.points.min(0), np.ptp(failure_map.points, axis=0)

    def placed(x: float, y: float) -> dict[str, float]:
        across, up = (np.array([x, y]) - low) / np.maximum(span, 1e-9)
        at = _MARGIN + np.array([across, 1 - up]) * (_MAP_SIZE - 2 * _MARGIN)
        return {"x": round(float(at[0]), 1), "y": round(float(at[1]), 1)}

    groups = {
        it.name: {"style": it.style, "at": [placed(x, y) for x, y in failure_map.points[it.rows]]}
        for it in groups_of(failure_map)
        if it.rows
    }
    paths = [
        [point | placed(point["x"], point["y"]) for point in each["path"]]
        for each in view.paths()["paths"]
    ]
    return {"size": _MAP_SIZE.tolist(), "groups": groups, "paths": paths}
