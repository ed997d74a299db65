"""Components that a script of ours draws with Plotly, from plain data."""

from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.responses import FileResponse
from starlette.routing import Route

from skillrag.ui.rendering import static_text

PLOTLY = f"plotly-{version('plotly')}.js"


def plotly_route() -> Route:
    """Serves Plotly from the installed package, so the page asks nothing of any other host."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    library = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Route(f"/{PLOTLY}", lambda _: FileResponse(library, headers=headers))


def plotting_component(markup: str, scripts: Sequence[str], value: Any, **props: Any) -> gr.HTML:
    """`markup` must be constant: if it changed, Gradio would remove the nodes drawn into it.

    The scripts run as one, after `plotting.js`, once Plotly has loaded.
    """
    body = "\n".join(map(static_text, scripts))
    loaded = f"loadPlotly('{PLOTLY}').then(() => {{{body}\n}});"
    return gr.HTML(
        value,
        html_template=markup,
        js_on_load=f"{static_text('plotting.js')}\n{loaded}",
        apply_default_css=False,
        **props,
    )
