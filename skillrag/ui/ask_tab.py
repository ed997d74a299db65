"""Ask a question, and watch the loop beside the map."""

import html
import textwrap
from collections.abc import Callable, Generator, Iterator
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.events import Event
from skillrag.home import STARTER
from skillrag.loop.runtime import Runtime
from skillrag.retrieval.store import collection_names, open_collection
from skillrag.trace import Trace
from skillrag.ui import playback
from skillrag.ui.map_view import map_component, point_groups
from skillrag.ui.model_panel import ModelPanel
from skillrag.ui.palette import SKILL_STYLES
from skillrag.ui.playback import Frame, Visit
from skillrag.ui.recordings import open_recording
from skillrag.ui.rendering import render
from skillrag.ui.settings_form import SettingsForm
from skillrag.ui.shell import ACTION, Shell
from skillrag.ui.timeline import Timeline

_Values = dict[Any, Any]


class AskTab:
    def __init__(self, shell: Shell, panel: ModelPanel) -> None:
        self._host, page, study = shell.host, shell.page, shell.study
        starter = open_recording(STARTER)
        examples = starter.examples()
        first = examples.get("decompose") or next(iter(examples.values()))
        opening = playback.whole(starter, first.id)

        self._visit = gr.State(Visit(recorded=(first.question, first.collection)))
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
        with gr.Accordion("Settings and model", open=False):
            self._form = SettingsForm(shell.settings)
            model_state = panel.add_controls(page)
        with gr.Row():
            with gr.Column(scale=6, min_width=320):
                self._run_live = gr.Button("Run this live", size="sm", elem_id="run-live")
                self._run = gr.HTML(opening.html, apply_default_css=False, elem_id="run")
            with gr.Column(scale=5, min_width=320, elem_id="map-column"):
                self._map = map_component(starter.map, opening.path)
                caption = gr.HTML(self._caption(Visit()), apply_default_css=False)

        inputs = {self._visit, self._question, *self._form.inputs}
        outputs = [self._run, self._map, self._run_live]
        gr.on([ask.click, self._question.submit], self._ask, inputs, outputs, **ACTION)
        self._run_live.click(self._ask_recorded, inputs, outputs, **ACTION)
        stop.click(_stop, self._visit, queue=False, **ACTION)
        for button, trace in buttons.items():
            button.click(self._player(trace), self._visit, outputs, **ACTION)
        self._map.point_click(self._open_point, self._visit, outputs, **ACTION)
        study.change(
            self._show_map, [self._visit, study], [self._map, caption], api_visibility="private"
        )
        model_state.change(self._caption, self._visit, caption, **ACTION)
        page.load(_choices, None, self._form.collection, **ACTION)

    def _ask(self, values: _Values) -> Iterator[Any]:
        yield from self._live(values, values[self._question], values[self._form.collection])

    def _ask_recorded(self, values: _Values) -> Iterator[Any]:
        yield from self._live(values, *values[self._visit].recorded)

    def _live(self, values: _Values, question: str, collection: str) -> Iterator[Any]:
        def start(runtime: Runtime) -> Generator[Event, None, None]:
            method, settings = values[self._form.method], self._form.settings(values)
            return runtime.ask(question, open_collection(collection), method, settings)

        for frame in playback.live(values[self._visit], self._host, question, start):
            yield _outputs(frame, recorded=False)

    def _player(self, trace: Trace) -> Callable[[Visit], Iterator[Any]]:
        def play(visit: Visit) -> Iterator[Any]:
            visit.recorded = (trace.question, trace.collection)
            for frame in playback.replayed(visit, open_recording(STARTER), trace.id):
                yield _outputs(frame, recorded=True)

        return play

    def _open_point(self, visit: Visit, click: gr.EventData) -> Any:
        visit.take_turn()
        try:
            trace = visit.shown.trace(str(click.id))
        except SkillRagError as error:
            failure = Timeline("", message=str(error), failed=True)
            return _outputs(playback.frame(failure, None), recorded=False)
        visit.recorded = (trace.question, trace.collection)
        return _outputs(playback.whole(visit.shown, trace.id), recorded=True)

    def _show_map(self, visit: Visit, study: str) -> Any:
        try:
            visit.recording = open_recording(study)
        except SkillRagError as error:
            raise gr.Error(html.escape(str(error)), print_exception=False) from error
        return gr.update(value={}, groups=point_groups(visit.shown.map)), self._caption(visit)

    def _caption(self, visit: Visit) -> str:
        return render("map_caption", recording=visit.shown, runtime=self._host.runtime)


def _outputs(frame: Frame, recorded: bool) -> tuple[Any, ...]:
    return frame.html, frame.path, gr.update(visible=recorded)


def _stop(visit: Visit) -> None:
    visit.stopped = True


def _choices() -> Any:
    return gr.update(choices=collection_names())


def _example_label(name: str, trace: Trace) -> str:
    glyph = f"{SKILL_STYLES[name].glyph} " if name in SKILL_STYLES else ""
    return f"{glyph}{name}\n{textwrap.shorten(trace.question, 54, placeholder='…')}"


def _colour_class(name: str) -> list[str]:
    return [f"sr-skill-{name}"] if name in SKILL_STYLES else []
