"""Ask a question, and watch the loop beside the map."""

import html
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.retrieval.language import language_notice
from skillrag.settings import MAX_QUESTION_CHARACTERS
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import Live
from skillrag.trace import Trace
from skillrag.ui import playback, waiting_line
from skillrag.ui.map_view import map_caption, map_component, point_groups
from skillrag.ui.model_panel import ModelPanel
from skillrag.ui.palette import SKILL_STYLES
from skillrag.ui.playback import Frame, Recorded, Visit
from skillrag.ui.recordings import open_recording
from skillrag.ui.rendering import render, static_text
from skillrag.ui.settings_form import SettingsForm
from skillrag.ui.shell import ACTION, RELISTING, Opened, Shell, refusal, relisted
from skillrag.ui.timeline import Timeline

_Values = dict[Any, Any]


class AskTab:
    def __init__(self, shell: Shell, panel: ModelPanel) -> None:
        self._host, page, study = shell.host, shell.page, shell.study
        access = self._access = shell.host.access
        starter = open_recording(STARTER)
        examples = starter.examples()
        first = examples.get("decompose") or next(iter(examples.values()))
        first_visit = Visit()
        opening = playback.whole(first_visit, first.id)

        self._visit = gr.State(Visit(run=first_visit.run))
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
            limits = {"characters": MAX_QUESTION_CHARACTERS, "queue": waiting_line.LENGTH}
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
            self._form = SettingsForm(shell.settings, access)
            model_state = panel.add_controls(shell)
        language = gr.HTML(apply_default_css=False, visible=False, elem_id="language")
        with gr.Row():
            with gr.Column(scale=6, min_width=320):
                self._run_live = gr.Button("Run this live", size="sm", elem_id="run-live")
                self._run = gr.HTML(
                    opening.html,
                    js_on_load=static_text("disclosures.js"),
                    apply_default_css=False,
                    elem_id="run",
                )
                inspect = gr.Button("Inspect, fork or compare this run", elem_id="inspect")
            with gr.Column(scale=5, min_width=320, elem_id="map-column"):
                self._map = map_component(starter.map, opening.path)
                caption = gr.HTML(self._caption(Visit()), apply_default_css=False)

        inputs = {self._visit, self._question, *self._form.inputs}
        outputs = [self._run, self._map, self._run_live, inspect]
        gr.on([ask.click, self._question.submit], self._ask, inputs, outputs, **ACTION)
        self._run_live.click(self._ask_recorded, inputs, outputs, **ACTION)
        stop.click(_stop, self._visit, queue=False, **ACTION)
        for button, trace in buttons.items():
            button.click(self._player(trace), self._visit, outputs, **ACTION)
        self._map.point_click(self._open_point, self._visit, outputs, **ACTION)
        latest: dict[str, Any] = ACTION | {"trigger_mode": "always_last"}
        study.change(self._show_map, [self._visit, study], [self._map, caption], **latest)
        model_state.change(self._caption, self._visit, caption, **ACTION)
        inspect.click(_inspect, self._visit, shell.opened, **ACTION)
        chosen = self._form.collection
        gr.on([chosen.change, model_state.change], self._language, chosen, language, **ACTION)
        gr.on([page.load, shell.tabs.change], self._collections, chosen, chosen, **RELISTING)

    def _ask(self, values: _Values) -> Iterator[Any]:
        yield from self._live(values, values[self._question], values[self._form.collection])

    def _ask_recorded(self, values: _Values) -> Iterator[Any]:
        if isinstance(run := values[self._visit].run, Recorded):
            yield from self._live(values, run.question, run.collection)

    def _live(self, values: _Values, question: str, collection_name: str) -> Iterator[Any]:
        visit: Visit = values[self._visit]
        turn, timeline = visit.take_turn(), Timeline(question or "")
        try:
            method, settings = values[self._form.method], self._form.settings(values)
            collection = self._access.collection_for(collection_name, settings)
        except SkillRagError as error:
            yield self._failure(error)
            return
        for runtime in playback.live(
            timeline,
            self._host,
            lambda it: it.ask(question, collection, method, settings),
            lambda: visit.turn == turn and not visit.stopped,
        ):
            if visit.turn == turn:
                visit.run = Live(timeline.trace, collection.digest) if timeline.trace else None
                failure_map = visit.shown.map_for(runtime.fingerprint) if runtime else None
                yield _outputs(playback.frame(timeline, failure_map), recorded=False)

    def _player(self, trace: Trace) -> Callable[[Visit], Iterator[Any]]:
        def play(visit: Visit) -> Iterator[Any]:
            for frame in playback.replayed(visit, open_recording(STARTER), trace.id):
                yield _outputs(frame, recorded=True)

        return play

    def _open_point(self, visit: Visit, click: gr.EventData) -> Any:
        try:
            return _outputs(playback.whole(visit, str(click.id)), recorded=True)
        except SkillRagError as error:
            return self._failure(error)

    def _failure(self, error: SkillRagError) -> Any:
        failure = Timeline("", message=self._access.explain(error), failed=True)
        return _outputs(playback.frame(failure, None), recorded=False)

    def _collections(self, chosen: object) -> Any:
        return relisted(self._access.collection_names(), chosen)

    def _language(self, collection: str) -> Any:
        runtime = self._host.runtime
        try:
            notice = runtime and language_notice(
                self._access.collection(collection), runtime.model.info.name
            )
        except SkillRagError as error:
            notice = self._access.explain(error)
        text = f'<p class="sr-message" role="status">{html.escape(notice or "")}</p>'
        return gr.update(value=text, visible=bool(notice))

    def _show_map(self, visit: Visit, study: str) -> Any:
        try:
            visit.recording = open_recording(self._access.study(study).name)
        except SkillRagError as error:
            raise refusal(self._access, error) from error
        return gr.update(value={}, groups=point_groups(visit.shown.map)), self._caption(visit)

    def _caption(self, visit: Visit) -> str:
        return map_caption(visit.shown, self._host)


def _outputs(frame: Frame, recorded: bool) -> tuple[Any, ...]:
    return frame.html, frame.path, gr.update(visible=recorded), gr.update(visible=frame.finished)


def _inspect(visit: Visit) -> Any:
    match visit.run:
        case Recorded(study, question_id):
            return Opened(study, question_id, open_recording(study).run)
        case Live() as live:
            return Opened(visit.shown.study.name, live=live)
    return gr.skip()


def _stop(visit: Visit) -> None:
    visit.stopped = True


def _example_label(name: str, trace: Trace) -> str:
    glyph = f"{SKILL_STYLES[name].glyph} " if name in SKILL_STYLES else ""
    return f"{glyph}{name}\n{textwrap.shorten(trace.question, 54, placeholder='…')}"


def _colour_class(name: str) -> list[str]:
    return [f"sr-skill-{name}"] if name in SKILL_STYLES else []
