"""How the steps reach the page: an event changes the tab's state, and the views follow it."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any, Generic, TypeVar

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.ingest.passages import SIZE_LIMITS
from skillrag.study.store import study_names
from skillrag.ui import bridge
from skillrag.ui.bridge import ACTION, Handler
from skillrag.ui.display.rendering import render, static_text
from skillrag.ui.shared.context import AppContext
from skillrag.ui.shared.memory import Memory
from skillrag.ui.tabs.data.state import FIRST_NAME, DataTabState

Updates = dict[Any, Any] | None
_Item = TypeVar("_Item")
_Draw = Callable[[DataTabState], object]
_TICK_SECONDS = 0.7
# A tick that stops the timer as work ends could overtake the reply to a quick Resume.
_GRACE_SECONDS = 5
# Only changes travel, so each reply must be worked out from what the one before it sent.
_IN_ORDER: dict[str, Any] = {"concurrency_id": "your-data", "concurrency_limit": 1}
_SAVE = 'watch("value", () => download(props.value.name, props.value.text, "text/plain"));'


@dataclass(frozen=True)
class Page(Generic[_Item]):
    items: Sequence[_Item]
    name: str
    first: int
    size: int
    total: int


def paged(state: DataTabState, name: str, items: Sequence[_Item], size: int) -> Page[_Item]:
    first = min(state.first.get(name, 0), max(len(items) - 1, 0) // size * size)
    return Page(items[first : first + size], name, first, size, len(items))


class DataViews:
    def __init__(self, context: AppContext) -> None:
        self.context = context
        self.name = gr.Textbox(FIRST_NAME, label="Collection", max_lines=1, render=False)
        self.pasted = gr.Textbox(
            label="Or paste questions, one a line",
            placeholder="Or two columns from a spreadsheet: question and answer",
            lines=4,
            max_lines=8,
            render=False,
        )
        shared = [context.study, context.opened, context.tabs]
        self.outputs: list[Any] = [self.name, self.pasted, *shared]
        """Besides the views, what a handler may update."""
        self._state = gr.State(DataTabState())
        self._pages = Memory[DataTabState]()
        script = static_text("download.js") + _SAVE
        self._download = bridge.component({}, script, "", elem_id="data-download", render=False)
        self._order = bridge.ReplyOrder()
        self._collectors: list[Callable[[DataTabState], Updates]] = []
        self._timer = gr.Timer(_TICK_SECONDS, active=False)
        self._views: list[tuple[Any, str | None, _Draw]] = []
        self._actions: dict[str, Handler] = {}
        self._sources: list[gr.HTML] = []
        self._events: list[tuple[Any, Handler, tuple[Any, ...]]] = []

    def html(self, name: str, value: str = "") -> gr.HTML:
        """Markup whose buttons and drop zones reach `actions`."""
        script = static_text("data.js")
        self._sources.append(
            bridge.component(value, script, elem_id=f"data-{name}", limits=SIZE_LIMITS)
        )
        return self._sources[-1]

    def view(self, name: str, step: str | None, draw: _Draw) -> None:
        """Drawn again after every event, while its step is on show."""
        self.refresh(self.html(name), step, partial(_or_problem, draw))

    def refresh(self, component: Any, step: str | None, value: _Draw) -> None:
        self._views.append((component, step, value))

    def actions(self, **handlers: Handler) -> None:
        self._actions.update(handlers)

    def on(self, event: Any, handler: Handler, *inputs: Any) -> None:
        """The handler is given the state and the inputs' values."""
        self._events.append((event, handler, inputs))

    def before_drawing(self, collect: Callable[[DataTabState], Updates]) -> None:
        """`collect` takes in the result of work that has ended, whichever step is on show."""
        self._collectors.append(collect)

    def connect(self) -> None:
        self._download.render()
        self.actions(look=self._look)
        unseen = [self._download, self._timer, self._order.output]
        outputs = [*self.outputs, *unseen, *(view[0] for view in self._views)]
        for event in (self.name.change, self.context.study.change):
            self.on(event, lambda state: None)
        given = [self._state, self.name, self.context.study]
        latest: dict[str, Any] = ACTION | _IN_ORDER | {"trigger_mode": "always_last"}
        for event, handler, inputs in self._events:
            event(partial(self._handle, handler), [*given, *inputs], outputs, **latest)
        self.pasted.change(_keep_pasted, [self._state, self.pasted], None, **latest)
        bridge.listen(self._sources, self._actions, given, outputs, self._handle, **_IN_ORDER)
        once: dict[str, Any] = ACTION | _IN_ORDER | {"trigger_mode": "once"}
        self._timer.tick(self._drawn, self._state, outputs, **once)
        self._order.on_overtaken(self._redrawn, self._state, outputs, **_IN_ORDER)

    def show_study(self, state: DataTabState, name: str) -> dict[Any, Any]:
        state.study = name
        return {self.context.study: gr.update(choices=study_names(), value=name)}

    def download(self, name: str, text: str) -> dict[Any, Any]:
        # An equal value would go unnoticed, as when the same file is asked for twice.
        return {self._download: {"name": name, "text": text, "nonce": secrets.token_hex(4)}}

    def _look(self, state: DataTabState, *, key: str = "") -> Updates:
        """The tab has come into view: after a reload, or with marks or studies changed since."""
        updates = None
        if not state.page_key and (earlier := self._pages.get(key)):
            study = state.study
            state.carry_on_from(earlier)
            state.study, state.problem = study, None
            updates = {self.name: state.typed_name, self.pasted: state.pasted}
        state.page_key = key
        self._pages.put(key, state)
        state.sent.clear()
        return updates

    def _handle(
        self, handler: Handler, state: DataTabState, name: str, study: str, *values: Any
    ) -> Any:
        state.typed_name, state.study, state.problem = str(name or "").strip(), study, None
        state.external = self.context.service.access.external
        try:
            updates = handler(state, *values)
        except SkillRagError as error:
            updates, state.problem = None, str(error)
        return self._drawn(state) | (updates or {})

    def _redrawn(self, state: DataTabState) -> dict[Any, Any]:
        state.sent.clear()
        return self._drawn(state)

    def _drawn(self, state: DataTabState) -> dict[Any, Any]:
        # Asked before drawing, so that work which ends meanwhile is still drawn once more.
        tasks = [self.context.service.study, *state.tasks.values()]
        busy, updates = any(task and task.running for task in tasks), self._order.next()
        if state.started and not state.started.running:
            if state.started.progress.unit == "question" and state.started.progress.done:
                state.ran = state.started.subject
                updates |= self.show_study(state, state.ran)
            state.started = None
        for collect in self._collectors:
            updates |= collect(state) or {}
        before = dict(state.tasks)
        # The step bar comes first on the page and last here, since it sums up the others.
        for number, (component, step, value) in reversed(list(enumerate(self._views))):
            if step in (None, state.step) and state.sent.get(number) != repr(drawn := value(state)):
                updates[component], state.sent[number] = drawn, repr(drawn)
        if busy or state.tasks != before:
            state.refresh_until = monotonic() + _GRACE_SECONDS
        return updates | {self._timer: gr.update(active=monotonic() < state.refresh_until)}


def _keep_pasted(state: DataTabState, text: str | None) -> None:
    state.pasted = text or ""


def _or_problem(draw: _Draw, state: DataTabState) -> object:
    try:
        return draw(state)
    except SkillRagError as error:
        return render("data/problem", problem=str(error))
