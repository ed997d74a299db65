"""Ask a question, and watch the loop beside the map."""

import html
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.errors import SkillRagError
from skillrag.retrieval.language import language_notice
from skillrag.settings import MAX_QUESTION_CHARACTERS
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import LiveRun
from skillrag.trace import Trace
from skillrag.ui import bridge
from skillrag.ui.bridge import ACTION, refusing
from skillrag.ui.display.map_data import point_groups
from skillrag.ui.display.palette import SKILL_STYLES
from skillrag.ui.display.rendering import render, static_text
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.server import queue
from skillrag.ui.server.live_run import run_live
from skillrag.ui.shared.context import RELISTING, AppContext, RunToOpen, relisted
from skillrag.ui.shared.model_panel import ModelPanel
from skillrag.ui.shared.plotting import map_caption, map_component
from skillrag.ui.shared.recordings import open_recording
from skillrag.ui.shared.settings_form import SettingsForm
from skillrag.ui.tabs.ask.playback import replayed
from skillrag.ui.tabs.ask.state import AskState, RecordedRun

_Values = dict[Any, Any]


class AskTab:
    def __init__(self, context: AppContext, panel: ModelPanel) -> None:
        self._service, page, study = context.service, context.page, context.study
        access = self._access = context.service.access
        starter = open_recording(STARTER)
        examples = starter.examples()
        first = starter.trace((examples.get("decompose") or next(iter(examples.values()))).id)
        opening = Timeline.of(first, starter.questions[first.id])

        self._state = gr.State(AskState(run=RecordedRun(STARTER, first)))
        with gr.Row(equal_height=True):
            self._question = gr.Textbox(
                label="Question",
                container=False,
                max_lines=1,
                placeholder="Ask about the world, or about Quillfeather, an invented kettle maker",
                scale=8,
                min_width=140,
                elem_id="question",
            )
            ask = gr.Button("Ask", variant="primary", min_width=70)
            stop = gr.Button("Stop", min_width=70)
        if access.public:
            limits = {"characters": MAX_QUESTION_CHARACTERS, "queue": queue.LENGTH}
            gr.HTML(render("limits", **limits), elem_id="limits", apply_default_css=False)
        with gr.Row(elem_id="examples", equal_height=True):
            buttons = {
                gr.Button(
                    _example_label(name, trace), min_width=150, elem_classes=_colour_class(name)
                ): trace
                for name, trace in examples.items()
            }
        gr.HTML(
            '<p class="sr-muted">These recorded runs were picked because they went well. '
            "The map has the others.</p>",
            elem_id="examples-note",
            apply_default_css=False,
        )
        with gr.Accordion("Settings" if access.public else "Settings and model", open=False):
            self._form = SettingsForm(context.settings, access)
            model_state = panel.add_controls(context)
        language = gr.HTML(apply_default_css=False, visible=False, elem_id="language")
        with gr.Row():
            with gr.Column(scale=6, min_width=320):
                self._run_live = gr.Button("Run this live", size="sm", elem_id="run-live")
                self._run = bridge.component(
                    opening.html(), static_text("disclosures.js"), elem_id="run"
                )
                inspect = gr.Button("Inspect, fork or compare this run", elem_id="inspect")
            with gr.Column(scale=5, min_width=320, elem_id="map-column"):
                self._map = map_component(starter.map, opening.path(starter.map))
                caption = gr.HTML(self._caption(AskState()), apply_default_css=False)

        inputs = {self._state, self._question, *self._form.inputs}
        outputs = [self._run, self._map, self._run_live, inspect]
        gr.on([ask.click, self._question.submit], self._ask, inputs, outputs, **ACTION)
        self._run_live.click(self._ask_recorded, inputs, outputs, **ACTION)
        stop.click(_stop, self._state, queue=False, **ACTION)
        for button, trace in buttons.items():
            button.click(partial(_play, trace.id), self._state, outputs, **ACTION)
        bridge.listen([self._map], {"open": self._open_point}, self._state, outputs)
        latest: dict[str, Any] = ACTION | {"trigger_mode": "always_last"}
        study.change(self._show_map, [self._state, study], [self._map, caption], **latest)
        model_state.change(self._caption, self._state, caption, **ACTION)
        inspect.click(_inspect, self._state, context.opened, **ACTION)
        chosen = self._form.collection
        gr.on([chosen.change, model_state.change], self._language, chosen, language, **ACTION)
        gr.on([page.load, context.tabs.change], self._collections, chosen, chosen, **RELISTING)

    def _ask(self, values: _Values) -> Iterator[Any]:
        yield from self._live(values, values[self._question], values[self._form.collection])

    def _ask_recorded(self, values: _Values) -> Iterator[Any]:
        if isinstance(run := values[self._state].run, RecordedRun):
            yield from self._live(values, run.trace.question, run.trace.collection)

    def _live(self, values: _Values, question: str, collection_name: str) -> Iterator[Any]:
        state: AskState = values[self._state]
        turn, timeline = state.take_turn(), Timeline(question or "")
        try:
            method, settings = values[self._form.method], self._form.settings(values)
            collection = self._access.collection_for(collection_name, settings)
        except SkillRagError as error:
            yield self._failure(error)
            return
        for runtime in run_live(
            timeline,
            self._service,
            lambda it: it.ask(question, collection, method, settings),
            lambda: state.turn == turn and not state.stopped,
        ):
            if state.turn == turn:
                state.run = LiveRun(timeline.trace, collection.digest) if timeline.trace else None
                failure_map = state.shown.map_for(runtime.fingerprint) if runtime else None
                yield _outputs(timeline, failure_map)

    def _open_point(self, state: AskState, *, question: str) -> Any:
        state.take_turn()
        try:
            trace = state.shown.trace(question)
        except SkillRagError as error:
            return self._failure(error)
        state.run = RecordedRun(state.shown.study.name, trace)
        return _outputs(Timeline.of(trace, state.shown.questions[trace.id]), state.shown.map)

    def _failure(self, error: SkillRagError) -> Any:
        return _outputs(Timeline("", message=self._access.explain(error), failed=True), None)

    def _collections(self, chosen: object) -> Any:
        return relisted(self._access.collection_names(), chosen)

    def _language(self, collection: str) -> Any:
        runtime = self._service.runtime
        try:
            notice = runtime and language_notice(
                self._access.collection(collection), runtime.model.info.name
            )
        except SkillRagError as error:
            notice = self._access.explain(error)
        text = f'<p class="sr-message" role="status">{html.escape(notice or "")}</p>'
        return gr.update(value=text, visible=bool(notice))

    def _show_map(self, state: AskState, study: str) -> Any:
        with refusing(self._access):
            state.recording = open_recording(self._access.study(study).name)
        return gr.update(value={}, groups=point_groups(state.shown.map)), self._caption(state)

    def _caption(self, state: AskState) -> str:
        return map_caption(state.shown, self._service)


def _play(question_id: str, state: AskState) -> Iterator[Any]:
    starter = open_recording(STARTER)
    trace = starter.trace(question_id)
    for timeline in replayed(state, starter, trace):
        yield _outputs(timeline, state.shown.map_for(trace.fingerprint))


def _outputs(timeline: Timeline, failure_map: FailureMap | None) -> tuple[Any, ...]:
    buttons = (gr.update(visible=bool(it)) for it in (timeline.recorded_with, timeline.trace))
    return timeline.html(), timeline.path(failure_map), *buttons


def _inspect(state: AskState) -> Any:
    match state.run:
        case RecordedRun(study, trace):
            return RunToOpen(study, trace.id, open_recording(study).run)
        case LiveRun() as live:
            return RunToOpen(state.shown.study.name, live=live)
    return gr.skip()


def _stop(state: AskState) -> None:
    state.stopped = True


def _example_label(name: str, trace: Trace) -> str:
    glyph = f"{SKILL_STYLES[name].glyph} " if name in SKILL_STYLES else ""
    return f"{glyph}{name}\n{textwrap.shorten(trace.question, 54, placeholder='…')}"


def _colour_class(name: str) -> list[str]:
    return [f"sr-skill-{name}"] if name in SKILL_STYLES else []
