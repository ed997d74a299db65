"""The clickable map: recorded failures as plain data, drawn in the browser by `map.js`."""

import html
import textwrap
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr

from skillrag.atlas.failure_map import FailureMap
from skillrag.loop.skills import SKILLS
from skillrag.trace import Round
from skillrag.ui.palette import NEUTRAL, NOT_ROUTED, skill_style
from skillrag.ui.rendering import static_text


def map_component(failure_map: FailureMap | None, path: dict[str, Any]) -> gr.HTML:
    spec = find_spec("plotly")
    assert spec and spec.origin
    # Served from the installed package, so the page asks nothing of any other host.
    script = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    gr.set_static_paths([script])
    return gr.HTML(
        path,
        # A constant template: if its output changed, Gradio would remove Plotly's nodes.
        html_template='<div class="sr-map"></div>',
        js_on_load=static_text("map.js"),
        head=f'<script src="gradio_api/file={quote(script.as_posix())}"></script>',
        apply_default_css=False,
        groups=point_groups(failure_map),
    )


def point_groups(failure_map: FailureMap | None) -> list[dict[str, Any]]:
    """The recorded failures, one group per routed skill."""
    if failure_map is None:
        return []
    placed = list(zip(failure_map.failures, failure_map.coordinates.tolist(), strict=True))
    groups = []
    for skill in [*SKILLS, None]:
        members = [(failure, xy) for failure, xy in placed if failure.round.routed == skill]
        groups.append(
            {
                "name": f"{skill or NOT_ROUTED} ({len(members)})",
                "colour": skill_style(skill).colour,
                "symbol": skill_style(skill).symbol,
                "x": [x for _, (x, _) in members],
                "y": [y for _, (_, y) in members],
                "ids": [failure.trace.id for failure, _ in members],
                "hover": [_hover(f.trace.question, f.index, f.round) for f, _ in members],
            }
        )
    return groups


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
