"""The small map as plain data, drawn in the browser by `map.js`."""

import html
import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.analysis.maps.failure_table import ACCEPTED, EVIDENCE, why_unrouted
from skillrag.analysis.maps.regions import evidence_regions
from skillrag.loop.skills import SKILLS
from skillrag.trace import Question, Round
from skillrag.ui.display.palette import NEUTRAL, PALE, Style, skill_style

ACCEPTED_STYLE = Style(PALE.colour, "star", "★")


@dataclass(frozen=True)
class PointGroup:
    name: str
    style: Style
    rows: list[int]
    """Positions among the map's rounds."""


def groups_of(failure_map: FailureMap) -> list[PointGroup]:
    """A group for each routed skill, even if empty, and one of the accepted attempts, if any."""
    rounds, groups = list(enumerate(failure_map.rounds)), []
    unrouted = why_unrouted(failure_map.rounds[0].trace)
    for skill in [*SKILLS, None]:
        rows = [row for row, it in rounds if not it.accepted and it.round.routed == skill]
        groups.append(PointGroup(skill or unrouted, skill_style(skill), rows))
    if accepted := [row for row, it in rounds if it.accepted]:
        groups.append(PointGroup(ACCEPTED, ACCEPTED_STYLE, accepted))
    return groups


def point_groups(failure_map: FailureMap | None) -> str:
    """As JSON text: Gradio copies every prop at each update, and objects copy slowly."""
    if failure_map is None:
        return "[]"
    return json.dumps([_drawn(group, failure_map) for group in groups_of(failure_map)])


def _drawn(group: PointGroup, failure_map: FailureMap) -> dict[str, Any]:
    members = [failure_map.rounds[row] for row in group.rows]
    x, y = failure_map.points[group.rows].T.tolist()
    return {
        "name": f"{group.name} ({len(members)})",
        "colour": group.style.colour,
        "symbol": group.style.symbol,
        "faint": group.name == ACCEPTED,
        "x": x,
        "y": y,
        "ids": [it.trace.id for it in members],
        "hover": [_hover(it.trace.question, it.index, it.round) for it in members],
    }


def region_names(failure_map: FailureMap | None, questions: Mapping[str, Question]) -> str:
    """As JSON text. There are none where the questions list no support."""
    if failure_map is None:
        return "[]"
    evidence = [
        EVIDENCE[questions[it.trace.id].evidence_in(it.round.passages)] for it in failure_map.rounds
    ]
    return json.dumps([asdict(it) for it in evidence_regions(failure_map.points, evidence)])


def path_of(
    question: str, rounds: Sequence[Round], failure_map: FailureMap | None
) -> dict[str, Any]:
    """Each round's place on the map; nothing without a map that these states belong on."""
    path = []
    for index, round_ in enumerate(rounds):
        if failure_map and (states := failure_map.states_of(round_)) is not None:
            x, y = failure_map.place(states)
            style = skill_style(round_.routed)
            symbol = "hexagon" if round_.closed_book and style is NEUTRAL else style.symbol
            path.append(
                {
                    "x": x,
                    "y": y,
                    "label": str(index + 1),
                    "colour": style.colour,
                    "symbol": "star" if round_.verdict.passed else symbol,
                    "hover": _hover(question, index, round_),
                }
            )
    return {"path": path}


def _hover(question: str, index: int, round_: Round) -> str:
    # Plotly reads tags in hover text, so the question is escaped.
    lines = [html.escape(line, quote=False) for line in textwrap.wrap(question, 44, max_lines=4)]
    fate = "accepted" if round_.verdict.passed else round_.routed or "turned down"
    lines.append(f"<b>Round {index + 1}: {fate}</b>, {round_.confidence:.0%} confident")
    return "<br>".join(lines)
