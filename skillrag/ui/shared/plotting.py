"""Components that a script of ours draws with Plotly, from plain data."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import gradio as gr

from skillrag.study.marks import marks_version
from skillrag.ui import bridge
from skillrag.ui.display.map_data import point_groups, region_names
from skillrag.ui.display.rendering import render, static_text
from skillrag.ui.server.model_service import ModelService
from skillrag.ui.server.routes import PLOTLY
from skillrag.ui.shared.recordings import Recording


def plotting_component(markup: str, scripts: Sequence[str], value: Any, **props: Any) -> gr.HTML:
    """`markup` must be constant: if it changed, Gradio would remove the nodes drawn into it.

    The scripts run as one, after `plotting.js`, once Plotly has loaded.
    """
    loaded = f"loadPlotly('{PLOTLY}').then(() => {{{static_text(*scripts)}\n}});"
    return bridge.component(value, static_text("plotting.js") + loaded, markup, **props)


def map_component(
    recording: Recording | None, path: dict[str, Any], elem_id: str | None = None
) -> gr.HTML:
    """Its value is one `path_of`, or `{"paths": [{"name": ..., **path_of(...)}, ...]}`."""
    markup = '<div class="sr-map"></div>'
    return plotting_component(markup, ["map.js"], path, elem_id=elem_id, **map_props(recording))


def map_props(recording: Recording | None) -> dict[str, Any]:
    """What the small map shows beneath its paths."""
    return _map_props(recording, marks_version(recording.collection) if recording else 0)


@lru_cache(maxsize=4)
def _map_props(recording: Recording | None, marks: int) -> dict[str, Any]:
    """`marks` is only the cache's key: they can change the regions' names."""
    failure_map, questions = (recording.map, recording.questions) if recording else (None, {})
    return {"groups": point_groups(failure_map), "regions": region_names(failure_map, questions)}


def map_caption(recording: Recording, service: ModelService) -> str:
    public = service.access.public
    return render("map_caption", recording=recording, runtime=service.runtime, public=public)
