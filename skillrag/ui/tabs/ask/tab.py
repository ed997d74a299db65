"""Ask a question, and watch the loop beside the map."""

import html
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.retrieval.language import language_notice
from skillrag.settings import MAX_QUESTION_CHARACTERS, checked_question
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import LiveRun
from skillrag.trace import Trace
from skillrag.ui import bridge
from skillrag.ui.bridge import ACTION, UNCHANGED, refusing
from skillrag.ui.display.palette import SKILL_STYLES
from skillrag.ui.display.rendering import render, static_text
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.server import queue
from skillrag.ui.server.background_run import BackgroundRun
from skillrag.ui.server.live_run import run_live
from skillrag.ui.shared.context import RELISTING, AppContext, RunToOpen, relisted
from skillrag.ui.shared.memory import Memory
from skillrag.ui.shared.model_panel import ModelPanel
from skillrag.ui.shared.plotting import map_caption, map_component, map_props
from skillrag.ui.shared.recordings import open_recording
from skillrag.ui.shared.settings_form import SettingsForm
from skillrag.ui.shared.similar_failures import similar_failures_html
from skillrag.ui.tabs.ask.playback import replayed
from skillrag.ui.tabs.ask.state import AskState, LiveQuestion, RecordedRun

_Values = dict[Any, Any]
_EXAMPLE_TITLES = {
    "no retrieval": "Known from memory",
    "one retrieval": "Found at once",
    "rewrite": "rewrite: other words",
    "decompose": "decompose: in steps",
    "focus": "focus: one detail",
    "exit": "exit: knows to give up",
}
_EXAMPLES_NOTE = (
    '<p class="sr-muted">These recorded examples were picked because they went well. '
    "The map has the others.</p>"
)


class AskTab:
    def __init__(self, context: AppContext, panel: ModelPanel) -> None:
        self._service, page, study = context.service, context.page, context.study
        access = self._access = context.service.access
        self._pages = Memory[AskState]()
        starter = open_recording(STARTER)
        examples = starter.examples()
        opening = RecordedRun.whole(starter, starter.trace(next(iter(examples.values())).id))
        state = self._state = gr.State(AskState(opening))

        with gr.Row(equal_height=True, elem_id="asking"):
            self._question = gr.Textbox(
                label="Question",
                container=False,
                max_lines=1,
                placeholder=_placeholder(access.default_collection),
                scale=8,
                min_width=140,
                elem_id="question",
            )
            ask = gr.Button("Ask", variant="primary", min_width=70)
            stop = gr.Button("Stop", min_width=70)
            _add_settings_button("Settings" if access.public else "Settings and model")
        with gr.Column(elem_id="settings"):
            self._form = SettingsForm(context.settings, access)
            model_state = panel.add_controls(context)
        if access.public:
            limits = {"characters": MAX_QUESTION_CHARACTERS, "queue": queue.LENGTH}
            gr.HTML(render("limits", **limits), elem_id="limits", apply_default_css=False)
        language = gr.HTML(apply_default_css=False, visible=False, elem_id="language")
        with gr.Row(elem_id="examples", equal_height=True):
            buttons = {
                gr.Button(
                    _example_label(name, trace), min_width=150, elem_classes=_colour_class(name)
                ): trace
                for name, trace in examples.items()
            }
        gr.HTML(_EXAMPLES_NOTE, elem_id="examples-note", apply_default_css=False)
        caption = self._add_stage(AskState(opening))

        inputs = {state, self._question, *self._form.inputs}
        self._order = bridge.ReplyOrder()
        run_actions = [self._run_live, self._inspect, self._back]
        outputs = [self._run, self._map, self._similar, *run_actions, self._order.output]
        self._order.on_overtaken(self._frame, state, outputs)
        gr.on([ask.click, self._question.submit], self._ask, inputs, outputs, **ACTION)
        self._run_live.click(self._ask_recorded, inputs, outputs, **ACTION)
        self._back.click(self._show_live, state, outputs, **ACTION)
        stop.click(_stop, state, queue=False, **ACTION)
        for button, trace in buttons.items():
            button.click(partial(self._play, trace.id), state, outputs, **ACTION)
        bridge.listen([self._map], {"open": self._open_point}, state, outputs)
        # The stream is an event of its own, or the page's other listeners would wait for its end.
        resumed = gr.State(False)
        context.on_load(self._resume, [state], resumed)
        resumed.change(self._follow_live, state, outputs, **ACTION)
        latest: dict[str, Any] = ACTION | {"trigger_mode": "always_last"}
        study.change(self._show_map, [state, study], [self._map, self._similar, caption], **latest)
        model_state.change(self._caption, state, caption, **ACTION)
        self._inspect.click(_inspect, state, context.opened, **ACTION)
        chosen = self._form.collection
        gr.on([chosen.change, model_state.change], self._language, chosen, language, **ACTION)
        chosen.change(
            lambda it: gr.update(placeholder=_placeholder(it)), chosen, self._question, **ACTION
        )
        gr.on([page.load, context.tabs.change], self._collections, chosen, chosen, **RELISTING)

    def _add_stage(self, opening: AskState) -> gr.HTML:
        """The run beside the map. Returns the map's caption."""
        with gr.Row(elem_id="stage"):
            with gr.Column(scale=7, min_width=320, elem_id="run-column"):
                with gr.Row(elem_id="run-actions"):
                    self._back = gr.Button(size="sm", variant="primary", visible=False)
                    self._run_live = gr.Button("Run this live", size="sm", elem_id="run-live")
                    self._inspect = gr.Button(
                        "Inspect, fork or compare", size="sm", elem_id="inspect"
                    )
                script = static_text("disclosures.js", "stage.js", "following.js")
                shown = opening.run.timeline.html()
                self._run = bridge.component(shown, script, elem_id="run", follows="all")
            with gr.Column(scale=5, min_width=320, elem_id="map-column"):
                self._map = map_component(opening.shown, _path(opening), elem_id="ask-map")
                self._similar = gr.HTML(
                    _similar(opening), apply_default_css=False, elem_id="similar"
                )
                return gr.HTML(self._caption(opening), apply_default_css=False)

    def _ask(self, values: _Values) -> Iterator[_Values]:
        if not (question := values[self._question] or "").strip():
            raise gr.Error("Type a question first.", title="Nothing to ask", print_exception=False)
        yield from self._live(values, question, values[self._form.collection])

    def _ask_recorded(self, values: _Values) -> Iterator[_Values]:
        if isinstance(run := values[self._state].run, RecordedRun):
            yield from self._live(values, run.trace.question, run.trace.collection)
        else:
            yield UNCHANGED

    def _live(self, values: _Values, question: str, collection_name: str) -> Iterator[_Values]:
        """What is refused leaves the run on show as it is."""
        state: AskState = values[self._state]
        with refusing(self._access):
            question = checked_question(question)
            method, settings = values[self._form.method], self._form.settings(values)
            collection = self._access.collection_for(collection_name, settings)
        if state.live:
            state.live.stopped = True
        live = LiveQuestion(Timeline(question), collection.digest)

        def steps() -> Iterator[None]:
            for runtime in run_live(
                live.timeline,
                self._service,
                lambda it: it.ask(question, collection, method, settings),
                lambda: not live.stopped,
            ):
                if runtime and not live.fingerprint:
                    live.fingerprint = runtime.for_settings(settings).fingerprint
                yield

        live.work = BackgroundRun(steps(), self._access.explain)
        state.run = state.live = live
        yield from self._follow_live(state)

    def _follow_live(self, state: AskState) -> Iterator[_Values]:
        work = state.live and state.live.work
        yield from self._frames(state, state.live, work.follow() if work else ())

    def _resume(self, state: AskState, page: str) -> bool:
        """After a reload, takes over what the page showed before, and says so."""
        before = self._pages.get(page)
        self._pages.put(page, state)
        if before is None or before is state or state.live:
            return False
        state.live, state.run = before.live, before.run
        if isinstance(run := state.run, RecordedRun):
            state.run = replace(run, timeline=Timeline.of(run.trace, run.timeline.known))
        return True

    def _show_live(self, state: AskState) -> _Values:
        state.run = state.live or state.run
        return self._frame(state)

    def _play(self, question_id: str, state: AskState) -> Iterator[_Values]:
        starter = open_recording(STARTER)
        trace = starter.trace(question_id)
        timeline = Timeline(trace.question, starter.questions[trace.id], recorded=True)
        run = state.run = RecordedRun(STARTER, trace, timeline)
        yield from self._frames(state, run, replayed(state, run))

    def _open_point(self, state: AskState, *, question: str) -> _Values:
        with refusing(self._access):
            state.run = RecordedRun.whole(state.shown, state.shown.trace(question))
        return self._frame(state)

    def _frames(self, state: AskState, run: object, steps: Iterable[None]) -> Iterator[_Values]:
        drawn = state.run
        for _ in steps:
            # Once more after it has left the pane, since its last frame may have come late.
            if run is state.run or run is drawn:
                drawn = state.run
                yield self._frame(state)
            else:
                yield {self._back: _back_button(state)}
        yield self._frame(state)

    def _frame(self, state: AskState) -> _Values:
        number = self._order.next()
        run, timeline = state.run, state.run.timeline
        rerun = isinstance(run, RecordedRun) and bool(run.trace.collection or self._access.external)
        # A live run goes on meanwhile, and nothing must be ahead of its steps.
        return number | {
            self._run_live: gr.update(visible=rerun),
            self._inspect: gr.update(visible=bool(timeline.trace)),
            self._back: _back_button(state),
            self._map: _path(state),
            self._similar: _similar(state),
            self._run: timeline.html(),
        }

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
        drawn = gr.update(value=_path(state), **map_props(state.shown))
        return drawn, _similar(state), self._caption(state)

    def _caption(self, state: AskState) -> str:
        return map_caption(state.shown, self._service)


def _add_settings_button(label: str) -> None:
    markup = f'<button aria-expanded="false" aria-controls="settings">{label}</button>'
    bridge.component("", static_text("settings.js"), markup, elem_id="settings-button")


def _placeholder(collection: str) -> str:
    if collection == STARTER:
        return "Ask about the world, or about Quillfeather, an invented kettle maker"
    return f"Ask about the documents in {collection}" if collection else "Ask about your documents"


def _path(state: AskState) -> dict[str, Any]:
    return state.run.timeline.path(state.map_for_run)


def _similar(state: AskState) -> str:
    if state.map_for_run is None:
        return ""
    timeline = state.run.timeline
    return similar_failures_html(state.shown, timeline.question, timeline.rounds)


def _back_button(state: AskState) -> Any:
    live = state.live
    running = live and live.work and live.work.running
    label = "Back to your question" + (" (running)" if running else "")
    return gr.update(value=label, visible=live is not None and live is not state.run)


def _inspect(state: AskState) -> Any:
    match state.run:
        case RecordedRun(study, trace):
            return RunToOpen(study, trace.id, open_recording(study).run)
        case LiveQuestion(Timeline(trace=Trace() as trace), digest):
            return RunToOpen(state.shown.study.name, live=LiveRun(trace, digest))
    return gr.skip()


def _stop(state: AskState) -> None:
    """The run on show, or else the question that is going on behind it."""
    run = state.live if state.live and state.run.timeline.trace else state.run
    run.stopped = True


def _example_label(name: str, trace: Trace) -> str:
    glyph = f"{SKILL_STYLES[name].glyph} " if name in SKILL_STYLES else ""
    return f"{glyph}{_EXAMPLE_TITLES.get(name, name)}\n{trace.question}"


def _colour_class(name: str) -> list[str]:
    return [f"sr-skill-{name}"] if name in SKILL_STYLES else []
