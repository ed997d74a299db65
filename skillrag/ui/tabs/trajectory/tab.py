"""The trajectory tab: open any run, mark it, fork it, and set it beside others."""

import html
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any
from urllib.parse import urlencode

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import LiveRun
from skillrag.ui import bridge
from skillrag.ui.bridge import ACTION, UNCHANGED, refusing
from skillrag.ui.display.rendering import static_text
from skillrag.ui.server.background_run import BackgroundRun
from skillrag.ui.shared.context import AppContext, RunToOpen
from skillrag.ui.shared.memory import Memory
from skillrag.ui.shared.plotting import map_caption, map_component, map_props
from skillrag.ui.shared.recordings import Recording
from skillrag.ui.tabs.trajectory import actions
from skillrag.ui.tabs.trajectory.comparison import RunComparison
from skillrag.ui.tabs.trajectory.links import Link, names_trajectory, parse_link, study_named
from skillrag.ui.tabs.trajectory.view import PAPERS_CASE, ComparisonView

_Updates = dict[Any, Any]


@dataclass
class _State:
    view: ComparisonView | None = None
    study: str = STARTER
    """The one last opened, even if that failed."""
    drawn: Recording | None = None
    """The study whose points the map holds."""
    listed: tuple[str, int] | None = None
    """The study whose questions the picker holds, and how many."""
    reveal: str = ""
    problem: str = ""
    """Why there is no view."""
    number: _Updates = field(default_factory=dict)
    """The latest action's. Frames share it, or runs that go on together would keep redrawing."""


class TrajectoryTab:
    def __init__(self, context: AppContext) -> None:
        self._context, self._access = context, context.service.access
        self._views = Memory[ComparisonView]()
        state = gr.State(_State())
        self._returned = gr.State()
        """Changes when the page comes back to runs that are still going."""
        with gr.Row(equal_height=True):
            self._picker = gr.Dropdown(
                [],
                label="Recorded question",
                container=False,
                scale=8,
                min_width=300,
                elem_id="trajectory-picker",
            )
            case = gr.Button("The paper's case", size="md", min_width=160, elem_id="papers-case")
        self._head = bridge.component(
            "", static_text("reveal.js", "copy_link.js"), elem_id="trajectory-head"
        )
        with gr.Row(elem_id="trajectory-body"):
            with gr.Column(scale=2, min_width=320):
                # A list, so that a frame carries only the column that has changed.
                markup = '<div class="sr-columns">${value.join("")}</div>'
                script = static_text("disclosures.js", "following.js")
                self._columns = bridge.component([], script, markup, elem_id="columns")
            with gr.Column(scale=1, min_width=320, elem_id="trajectory-side"):
                self._confidence = gr.HTML(apply_default_css=False, elem_id="confidence")
                self._map = map_component(None, {}, elem_id="trajectory-map")
                self._caption = gr.HTML(apply_default_css=False)
        markup = '<dialog class="sr-dialog" aria-label="Fork"></dialog>'
        script = static_text("download.js", "fork_dialog.js")
        self._dialog = bridge.component({}, script, markup, elem_id="fork")

        sources = [self._head, self._columns, self._map]
        self._order = bridge.ReplyOrder()
        shown = [*sources, self._picker, self._confidence, self._caption, self._order.output]
        self._order.on_overtaken(self._redraw, state, shown)
        forward = [*shown, context.study, context.tabs]
        context.on_load(self._load, [state], [*forward, self._returned], key="view")
        visited = [*shown, context.study, self._returned]
        bridge.listen([context.history], {"visit": self._visit}, state, visited)
        self._returned.change(self._follow_again, state, shown, **ACTION)
        context.opened.change(self._opened, [state, context.opened], forward, **ACTION)
        # Two events: what only one frame of a stream says may be overtaken by the next frame.
        case.click(self._open_case, state, forward, **ACTION).then(
            self._complete_case, state, shown, **ACTION
        )
        context.study.change(self._study_chosen, [state, context.study], shown, **ACTION)
        # Enter sends no `select`. `input` comes with every choice, and when the picker is left.
        latest: dict[str, Any] = ACTION | {"trigger_mode": "always_last"}
        self._picker.input(self._picked, [state, self._picker], shown, **latest)
        self._picker.focus(self._questions, state, self._picker, **ACTION)
        outputs = [*shown, self._dialog]
        bridge.listen([*sources, self._dialog], actions.ACTIONS, state, outputs, self._act)

    def _load(self, state: _State, view: str, request: gr.Request) -> Any:
        query = urlencode(dict(request.query_params))
        if names_trajectory(query):
            updates = self._return_to(state, query, view)
            return updates | {self._context.tabs: gr.update(selected="trajectory")}
        return gr.skip() if state.view else self._open(state, Link(study_named(query)))

    def _visit(self, state: _State, *, query: str, view: str = "") -> Any:
        on_show = state.view and state.view.key == view
        if on_show or not names_trajectory(query):
            return gr.skip()
        return self._return_to(state, query, view)

    def _return_to(self, state: _State, query: str, key: str) -> _Updates:
        """From the address, unless the server still holds runs that it could not name."""
        view = self._views.get(key)
        if view and not view.comparison.fits_link:
            updates = self._show(state, view) | {self._returned: secrets.token_hex(4)}
        else:
            updates = self._open(state, parse_link(query) or Link(study_named(query)))
        return updates | self._study_list(state.study)

    def _follow_again(self, state: _State) -> Iterator[_Updates]:
        if view := state.view:
            with refusing(self._access):
                # In step, since work that nobody follows is stopped.
                steps = zip_longest(*(it.follow() for it in view.work if it.running))
                yield from self._frames(state, view, steps)
        else:
            yield UNCHANGED

    def _opened(self, state: _State, opened: RunToOpen | None) -> Any:
        if opened is None:
            return gr.skip()
        link = Link(opened.study, opened.question_id, (opened.run,))
        return self._bring_forward(state, link, opened.live)

    def _study_chosen(self, state: _State, study: str) -> Any:
        return gr.skip() if study == state.study else self._open(state, Link(study))

    def _picked(self, state: _State, question_id: str | None) -> Any:
        if not question_id or (state.view and state.view.comparison.question.id == question_id):
            return gr.skip()
        return self._open(state, Link(state.study, question_id))

    def _open_case(self, state: _State) -> _Updates:
        return self._bring_forward(state, Link(PAPERS_CASE.study, PAPERS_CASE.question_id))

    def _complete_case(self, state: _State) -> Iterator[_Updates]:
        """Recorded where the study has the runs, and else live."""
        if view := state.view:
            with refusing(self._access):
                steps = (step for run in PAPERS_CASE.runs for step in view.comparison.show(run=run))
                yield from self._frames(state, view, self._started(view, steps))
        else:
            yield UNCHANGED

    def _act(self, handler: bridge.Handler, state: _State) -> Iterator[_Updates]:
        try:
            if (view := state.view) is None:
                raise SkillRagError("The server no longer knows this page: load it again.")
            match handler(view.comparison):
                case Link() as link:
                    yield self._open(state, link, reveal=True)
                case dict() as value:
                    yield self._to_dialog(**value)
                case steps:
                    state.number = self._order.next()
                    yield from self._frames(
                        state, view, self._started(view, steps) if steps else ()
                    )
        except SkillRagError as error:
            gr.Warning(html.escape(self._access.explain(error)))
            yield self._to_dialog()

    def _redraw(self, state: _State) -> _Updates:
        state.drawn = state.listed = None
        return self._whole(state, state.view) if state.view else self._failed(state)

    def _started(self, view: ComparisonView, steps: Iterator[None]) -> Iterator[None]:
        work = BackgroundRun(steps, self._access.explain)
        view.work = [*(it for it in view.work if it.running), work]
        return work.follow()

    def _frames(
        self, state: _State, view: ComparisonView, steps: Iterable[object]
    ) -> Iterator[_Updates]:
        """One for each step of a change to the view, for as long as it is the one on show."""
        sent: _Updates = {}
        for _ in steps:
            if state.view is view:
                frame = self._frame(state, view)
                changed = {part: it for part, it in frame.items() if it != sent.get(part)}
                yield changed | {part: frame[part] for part in (self._columns, self._order.output)}
                sent = frame
        # Another action's frame may have overtaken this one's, so end on one that is still true.
        last = None
        while state.view and (frame := self._frame(state, state.view)) != last:
            yield dict(last := frame)

    def _bring_forward(self, state: _State, link: Link, live: LiveRun | None = None) -> _Updates:
        updates = self._open(state, link, reveal=True, live=live) | self._study_list(link.study)
        return updates | {self._context.tabs: gr.update(selected="trajectory")}

    def _study_list(self, study: str) -> _Updates:
        names = self._access.study_names()
        return (
            {self._context.study: gr.update(choices=names, value=study)} if study in names else {}
        )

    def _open(
        self, state: _State, link: Link, reveal: bool = False, live: LiveRun | None = None
    ) -> _Updates:
        """A run that is still going goes on out of sight, and Back returns to it."""
        if link.study in self._access.study_names():
            state.study = link.study
        try:
            comparison = RunComparison.open(link, self._context.service, live)
        except SkillRagError as error:
            state.view, state.problem = None, self._access.explain(error)
            state.number = self._order.next()
            return self._failed(state)
        view = ComparisonView(comparison)
        self._views.put(view.key, view)
        return self._show(state, view, reveal)

    def _show(self, state: _State, view: ComparisonView, reveal: bool = False) -> _Updates:
        state.view, state.study = view, view.comparison.link.study
        state.reveal = secrets.token_hex(4) if reveal else ""
        state.number = self._order.next()
        return self._whole(state, view)

    def _whole(self, state: _State, view: ComparisonView) -> _Updates:
        """A frame, with the parts that no frame changes."""
        comparison, updates = view.comparison, self._frame(state, view)
        updates[self._picker] = self._questions(state, value=comparison.question.id or None)
        if state.drawn is not comparison.recording:
            state.drawn = comparison.recording
            updates[self._map] = gr.update(
                value=updates[self._map], **map_props(comparison.recording)
            )
        return updates | {self._caption: map_caption(comparison.recording, self._context.service)}

    def _failed(self, state: _State) -> _Updates:
        """The error in place of the runs, with the study's questions still there to pick from."""
        state.drawn, why = None, html.escape(state.problem)
        return state.number | {
            self._head: f'<p class="sr-message sr-bad" role="alert">{why}</p>',
            self._picker: self._questions(state, value=None),
            self._columns: [],
            self._map: gr.update(value={}, **map_props(None)),
            self._confidence: "",
            self._caption: "",
        }

    def _frame(self, state: _State, view: ComparisonView) -> _Updates:
        return state.number | {
            self._head: view.head(state.reveal),
            self._columns: view.columns(),
            self._confidence: view.confidence(),
            self._map: view.paths(),
        }

    def _to_dialog(self, **value: object) -> _Updates:
        # An equal value would go unnoticed, as when the same form is opened twice.
        return {self._dialog: {**value, "nonce": secrets.token_hex(4)}}

    def _questions(self, state: _State, **changes: Any) -> Any:
        """For the picker, unless it has them. A running study keeps adding some."""
        try:
            study = self._access.study(state.study)
            finished = {id_ for id_, _ in study.finished()}
            if state.listed == (study.name, len(finished)):
                return gr.update(**changes)
            questions = [each for each in study.questions() if each.id in finished]
        except SkillRagError:
            questions = []
        state.listed = state.study, len(questions)
        choices = [(f"{each.id} · {each.question[:200]}", each.id) for each in questions]
        return gr.update(choices=choices, **changes)
