"""Which model runs and why. The owner also gets controls to load, calibrate and record one."""

import html
from collections.abc import Callable
from typing import Any

import gradio as gr

from skillrag.analysis.benchmarks import (
    BENCHMARKS,
    FOLDER,
    POOLS,
    BenchmarkRow,
    benchmark_report,
    recorded_setup,
)
from skillrag.analysis.gate_curves import STAGES
from skillrag.calibration.starter_study import record_starter, study_name
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import card_digest
from skillrag.loop.runtime import Runtime
from skillrag.settings import PRECISIONS
from skillrag.tasks import Report, Task
from skillrag.ui.bridge import ACTION
from skillrag.ui.display.rendering import render
from skillrag.ui.server.model_service import ModelService
from skillrag.ui.shared.context import RELISTING, AppContext, relisted

_AUTOMATIC = "automatic"


class ModelPanel:
    def __init__(self, service: ModelService) -> None:
        self._service = service
        self._recording: Task[object] | None = None
        self._status = gr.HTML(self._status_html(), apply_default_css=False, elem_id="status")
        self._timer = gr.Timer(1)
        self._stop = gr.Button("Stop calibrating", size="sm", visible=False)
        self._stop_recording = gr.Button("Stop recording", size="sm", visible=False)

    def add_controls(self, context: AppContext) -> gr.State:
        """Returns a value that changes whenever what the panel shows does."""
        service, public = self._service, self._service.access.public
        details = gr.HTML(apply_default_css=False, elem_id="model")
        self._calibrate = gr.Button("Calibrate this model", visible=False, elem_id="calibrate")
        if not public:
            self._add_owners_controls()
        shown, listed = gr.State(""), gr.State([])

        def refresh(before: str, studies: list[str], chosen: str) -> Any:
            updates: dict[Any, Any] = {}
            # Nothing can change for a visitor once the model is ready, so their pages stop asking.
            if public and not service.progress and (service.runtime or service.problem):
                updates[self._timer] = gr.update(active=False)
            if (names := service.access.study_names()) != studies:
                updates |= {listed: names, context.study: relisted(names, chosen)}
            if (status := self._status_html()) != before:
                updates |= {shown: status, self._status: status, **self._buttons()}
            return updates or gr.skip()

        about_model = [shown, self._status, *self._buttons()]
        outputs = [*about_model, listed, context.study, self._timer]
        once: dict[str, Any] = RELISTING | {"trigger_mode": "once"}
        inputs: list[Any] = [shown, listed, context.study]
        gr.on([context.page.load, self._timer.tick], refresh, inputs, outputs, **once)
        # An event of its own, since the test figures take a moment to work out at first.
        latest: dict[str, Any] = ACTION | {"trigger_mode": "always_last"}
        shown.change(self._details_html, None, details, **latest)
        return shown

    def _add_owners_controls(self) -> None:
        service = self._service
        with gr.Row(equal_height=True):
            name = gr.Textbox(label="Model", placeholder="Hub id or folder; blank for the default")
            precision = gr.Dropdown([_AUTOMATIC, *PRECISIONS], label="Precision")
            load = gr.Button("Load model", scale=0)
        with gr.Row(equal_height=True, elem_id="record"):
            gr.HTML(render("record"), apply_default_css=False)
            record = gr.Button("Record the starter study", scale=0, min_width=220, size="md")

        def load_model(name: str, precision: str) -> None:
            chosen = None if precision == _AUTOMATIC else precision
            _attempt(lambda: service.load(name.strip() or None, chosen))

        load.click(load_model, [name, precision], **ACTION)
        record.click(lambda: _attempt(self._record), **ACTION)
        self._calibrate.click(lambda: _attempt(service.calibrate), **ACTION)
        self._stop.click(service.stop_calibrating, **ACTION)
        self._stop_recording.click(service.stop_study, **ACTION)

    def _record(self) -> None:
        if (runtime := self._service.runtime) is None:
            raise SkillRagError("Recording needs a model, and none is loaded yet.")
        self._recording = self._service.start_study(study_name(runtime), _record_starter)
        gr.Info(html.escape(f"Recording {self._recording.subject}. Progress is at the top."))

    def _buttons(self) -> dict[Any, Any]:
        service, runtime = self._service, self._service.runtime
        visible = {
            self._calibrate: runtime and not runtime.calibration and not service.progress,
            self._stop: service.calibrating,
            self._stop_recording: self._recording and self._recording.running,
        }
        return {
            button: gr.update(visible=bool(wanted) and not service.access.public)
            for button, wanted in visible.items()
        }

    def _status_html(self) -> str:
        service = self._service
        return render(
            "status",
            runtime=service.runtime,
            notices=self._notices(),
            progress=service.progress,
            problem=service.problem,
            recording=self._recording if self._recording is service.study else None,
        )

    def _details_html(self) -> str:
        if (runtime := self._service.runtime) is None:
            return ""
        public, tested = self._service.access.public, _tested(runtime)
        return render(
            "model",
            runtime=runtime,
            notices=self._notices(),
            public=public,
            tested=tested,
            stages=STAGES,
        )

    def _notices(self) -> list[str]:
        runtime = self._service.runtime
        return list(filter(self._service.access.may_show, runtime.notices if runtime else ()))


def _tested(runtime: Runtime) -> dict[str, BenchmarkRow]:
    """The pools of test questions by their benchmarks' names, if they ran with this very gate."""
    digest = runtime.calibration and card_digest(runtime.calibration.card)
    if not digest or recorded_setup(FOLDER).get("calibration") != digest:
        return {}
    rows = [benchmark_report().rows[pool] for pool in POOLS]
    return {", ".join(BENCHMARKS[it] for it in row.recorded): row for row in rows if row.recorded}


def _record_starter(runtime: Runtime, report: Report, stopped: Callable[[], bool]) -> None:
    study = record_starter(runtime, report, stopped)
    if errors := study and study.errors():
        raise SkillRagError(
            f"{len(errors)} questions failed, and recording again retries them. "
            f"The first: {next(iter(errors.values()))}"
        )


def _attempt(action: Callable[[], None]) -> None:
    try:
        action()
    except SkillRagError as error:
        gr.Warning(html.escape(str(error)))
