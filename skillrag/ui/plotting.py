"""Components that a script of ours draws with Plotly, from plain data."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr

from skillrag.ui.rendering import static_text


def plotting_component(markup: str, scripts: Sequence[str], value: Any, **props: Any) -> gr.HTML:
    """`markup` must be constant: if it changed, Gradio would remove the nodes drawn into it.

    The scripts run as one, after `plotting.js`, once Plotly has loaded.
    """
    spec = find_spec("plotly")
    assert spec and spec.origin
    # Served from the installed package, so the page asks nothing of any other host.
    library = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    gr.set_static_paths([library])
    address = json.dumps(f"gradio_api/file={quote(library.as_posix())}")
    body = "\n".join(map(static_text, scripts))
    return gr.HTML(
        value,
        html_template=markup,
        js_on_load=f"{static_text('plotting.js')}\nloadPlotly({address}).then(() => {{{body}\n}});",
        apply_default_css=False,
        **props,
    )
