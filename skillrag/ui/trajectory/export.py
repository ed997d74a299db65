"""The runs on show as a file: their traces as JSON, or one page that needs nothing else."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from skillrag.analysis.maps.failure_table import why_unrouted
from skillrag.errors import SkillRagError
from skillrag.ui.palette import skill_style
from skillrag.ui.rendering import render, static_text
from skillrag.ui.trajectory.board import Board
from skillrag.ui.trajectory.view import BoardView

_MAP_SIZE = np.array([440, 380])
_MARGIN = 24


@dataclass(frozen=True)
class File:
    name: str
    type: str
    text: str


def as_json(board: Board) -> File:
    traces = [lane.timeline.trace.to_dict() for lane in board.lanes if lane.timeline.trace]
    if not traces:
        raise SkillRagError("No run has finished yet.")
    text = json.dumps(traces, ensure_ascii=False, indent=2)
    return File(f"{_stem(board)}.json", "application/json", text)


def as_html(board: Board) -> File:
    view = BoardView(board, controls=False)
    text = render(
        "trajectory/export",
        board=board,
        css=Markup(static_text("style.css") + static_text("trajectory.css")),
        head=Markup(view.head()),
        lanes=[Markup(lane) for lane in view.lanes()],
        confidence=Markup(view.confidence()),
        map=_drawing(view),
    )
    return File(f"{_stem(board)}.html", "text/html", text)


def _stem(board: Board) -> str:
    words = re.findall(r"\w+", board.question.question.lower())
    return "-".join(["trajectory", *words[:6]])[:60]


def _drawing(view: BoardView) -> dict[str, Any] | None:
    """The map's points and the paths over them, in the picture's own coordinates."""
    if (failure_map := view.board.recording.map) is None:
        return None
    low, span = failure_map.coordinates.min(0), np.ptp(failure_map.coordinates, axis=0)

    def placed(x: float, y: float) -> dict[str, float]:
        across, up = (np.array([x, y]) - low) / np.maximum(span, 1e-9)
        at = _MARGIN + np.array([across, 1 - up]) * (_MAP_SIZE - 2 * _MARGIN)
        return {"x": round(float(at[0]), 1), "y": round(float(at[1]), 1)}

    groups: dict[str, dict[str, Any]] = {}
    for failure, (x, y) in zip(failure_map.failures, failure_map.coordinates, strict=True):
        routed = failure.round.routed
        name = routed or why_unrouted(failure.trace)
        group = groups.setdefault(name, {"style": skill_style(routed), "at": []})
        group["at"].append(placed(x, y))
    paths = [
        [point | placed(point["x"], point["y"]) for point in each["path"]]
        for each in view.paths()["paths"]
    ]
    return {"size": _MAP_SIZE.tolist(), "groups": groups, "paths": paths}
