"""Which model runs and why, with the controls that load and calibrate one."""

import html
from collections.abc import Callable
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.settings import PRECISIONS
from skillrag.ui.host import Host
from skillrag.ui.rendering import render

_AUTOMATIC = "automatic"


class ModelPanel:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._status = gr.HTML(self._status_html(), apply_default_css=False, elem_id="status")
        # Not among the controls: inside a closed accordion a timer never starts.
        self._timer = gr.Timer(1)
        self._calibrate = gr.Button("Calibrate this model", size="sm", visible=False)
        self._stop = gr.Button("Stop calibrating", size="sm", visible=False)

    def add_controls(self, page: gr.Blocks) -> gr.State:
        """Returns a value that changes whenever what the panel shows does."""
        host = self._host
        with gr.Row(equal_height=True):
            name = gr.Textbox(label="Model", placeholder="Hub id or folder; blank for the default")
            precision = gr.Dropdown([_AUTOMATIC, *PRECISIONS], label="Precision")
            load = gr.Button("Load model", scale=0)
        details = gr.HTML(apply_default_css=False)
        shown = gr.State("")

        def refresh(before: str) -> Any:
            if (status := self._status_html()) == before:
                return gr.skip()
            calibration = host.runtime and host.runtime.calibration
            offer = bool(host.runtime and not calibration and not host.progress)
            return (
                status,
                status,
                render("calibration", card=calibration and calibration.card),
                gr.update(visible=offer),
                gr.update(visible=host.calibrating),
            )

        def load_model(name: str, precision: str) -> None:
            chosen = None if precision == _AUTOMATIC else precision
            self._attempt(lambda: host.load(name.strip() or None, chosen))

        quiet: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
        outputs = [shown, self._status, details, self._calibrate, self._stop]
        gr.on(
            [page.load, self._timer.tick], refresh, shown, outputs, concurrency_limit=None, **quiet
        )
        load.click(load_model, [name, precision], **quiet)
        self._calibrate.click(lambda: self._attempt(host.calibrate), **quiet)
        self._stop.click(host.stop_calibrating, **quiet)
        return shown

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except SkillRagError as error:
            gr.Warning(html.escape(str(error)))

    def _status_html(self) -> str:
        host = self._host
        return render("status", runtime=host.runtime, progress=host.progress, problem=host.problem)
