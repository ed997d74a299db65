"""The small map as plain data, drawn in the browser by `map.js`."""

import html
import json
import textwrap
from collections.abc import Sequence
from typing import Any

from skillrag.analysis.maps.failure_map import FailureMap, RecordedRound
from skillrag.analysis.maps.failure_table import ACCEPTED, why_unrouted
from skillrag.loop.skills import SKILLS
from skillrag.trace import Round
from skillrag.ui.display.palette import NEUTRAL, PALE, Style, skill_style

ACCEPTED_STYLE = Style(PALE.colour, "star", "★")


def point_groups(failure_map: FailureMap | None) -> str:
    """The recorded attempts as JSON: a group for each routed skill, and a faint one accepted.

    Text, because Gradio copies every prop at each update of the page, and objects copy slowly.
    """
    if failure_map is None:
        return "[]"
    placed = list(zip(failure_map.rounds, failure_map.points.tolist(), strict=True))
    failed = [(each, xy) for each, xy in placed if not each.accepted]
    unrouted, groups = why_unrouted(failure_map.rounds[0].trace), []
    for skill in [*SKILLS, None]:
        members = [(failure, xy) for failure, xy in failed if failure.round.routed == skill]
        groups.append(_group(skill or unrouted, skill_style(skill), members))
    if accepted := [(each, xy) for each, xy in placed if each.accepted]:
        groups.append(_group(ACCEPTED, ACCEPTED_STYLE, accepted) | {"faint": True})
    return json.dumps(groups)


def _group(
    name: str, style: Style, members: Sequence[tuple[RecordedRound, list[float]]]
) -> dict[str, Any]:
    return {
        "name": f"{name} ({len(members)})",
        "colour": style.colour,
        "symbol": style.symbol,
        "x": [x for _, (x, _) in members],
        "y": [y for _, (_, y) in members],
        "ids": [each.trace.id for each, _ in members],
        "hover": [_hover(it.trace.question, it.index, it.round) for it, _ in members],
    }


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
