"""The small map as plain data, drawn in the browser by `map.js`."""

import html
import json
import textwrap
from collections.abc import Sequence
from typing import Any

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.analysis.maps.failure_table import why_unrouted
from skillrag.loop.skills import SKILLS
from skillrag.trace import Round
from skillrag.ui.display.palette import NEUTRAL, skill_style


def point_groups(failure_map: FailureMap | None) -> str:
    """The recorded failures as JSON, one group per routed skill.

    Text, because Gradio copies every prop at each update of the page, and objects copy slowly.
    """
    if failure_map is None:
        return "[]"
    placed = list(zip(failure_map.failures, failure_map.coordinates.tolist(), strict=True))
    unrouted, groups = why_unrouted(failure_map.failures[0].trace), []
    for skill in [*SKILLS, None]:
        members = [(failure, xy) for failure, xy in placed if failure.round.routed == skill]
        groups.append(
            {
                "name": f"{skill or unrouted} ({len(members)})",
                "colour": skill_style(skill).colour,
                "symbol": skill_style(skill).symbol,
                "x": [x for _, (x, _) in members],
                "y": [y for _, (_, y) in members],
                "ids": [failure.trace.id for failure, _ in members],
                "hover": [_hover(f.trace.question, f.index, f.round) for f, _ in members],
            }
        )
    return json.dumps(groups)


def path_of(
    question: str, rounds: Sequence[Round], failure_map: FailureMap | None
) -> dict[str, Any]:
    """Each round's place on the map; nothing without a map that these states belong on."""
    path = []
    for index, round_ in enumerate(rounds):
        if failure_map and round_.states is not None:
            x, y = failure_map.place(round_.states)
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
    return "<br>".join([*lines, f"<b>Round {index + 1}: {fate}</b> ({round_.confidence:.2f})"])
