"""How the steps reach the page: an event changes the tab's state, and the views follow it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from time import monotonic
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.ingest.passages import SIZE_LIMITS
from skillrag.study.store import study_names
from skillrag.ui import bridge
from skillrag.ui.bridge import ACTION, Handler
from skillrag.ui.display.rendering import render, static_text
from skillrag.ui.shared.context import AppContext
from skillrag.ui.tabs.data.state import FIRST_NAME, DataTabState

Updates = dict[Any, Any] | None
_Item = TypeVar("_Item")
_Draw = Callable[[DataTabState], object]
_TICK_SECONDS = 0.7
# A tick that stops the timer as work ends could overtake the reply to a quick Resume.
_GRACE_SECONDS = 5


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
        self.outputs: list[Any] = [self.name, context.study, context.opened, context.tabs]
        """Besides the views, what a handler may update."""
        self._state = gr.State(DataTabState())
        # Not on the state, which Gradio must be able to copy.
        self._locks: WeakKeyDictionary[DataTabState, Lock] = WeakKeyDictionary()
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

    def connect(self) -> None:
        outputs = [*self.outputs, self._timer, *(view[0] for view in self._views)]
        for event in (self.name.change, self.context.study.change):
            self.on(event, lambda state: None)
        given = [self._state, self.name, self.context.study]
        latest = ACTION | {"trigger_mode": "always_last"}
        for event, handler, inputs in self._events:
            event(partial(self._handle, handler), [*given, *inputs], outputs, **latest)
        bridge.listen(self._sources, self._actions, given, outputs, self._handle)
        once: dict[str, Any] = ACTION | {"trigger_mode": "once"}
        self._timer.tick(self._tick, self._state, outputs, **once)

    def show_study(self, state: DataTabState, name: str) -> dict[Any, Any]:
        state.study = name
        return {self.context.study: gr.update(choices=study_names(), value=name)}

    def _handle(
        self, handler: Handler, state: DataTabState, name: str, study: str, *values: Any
    ) -> Any:
        with self._locks.setdefault(state, Lock()):
            state.name, state.study, state.problem = str(name or "").strip(), study, None
            try:
                updates = handler(state, *values)
            except SkillRagError as error:
                updates, state.problem = None, str(error)
            return self._drawn(state) | (updates or {})

    def _tick(self, state: DataTabState) -> Any:
        with self._locks.setdefault(state, Lock()):
            return self._drawn(state)

    def _drawn(self, state: DataTabState) -> dict[Any, Any]:
        # Asked before drawing, so that work which ends meanwhile is still drawn once more.
        tasks = [self.context.service.study, *state.tasks.values()]
        busy, updates = any(task and task.running for task in tasks), {}
        if state.started and not state.started.running:
            if state.started.progress.unit == "question" and state.started.progress.done:
                state.ran = state.started.subject
                updates = self.show_study(state, state.ran)
            state.started = None
        before = dict(state.tasks)
        # The step bar comes first on the page and last here, since it sums up the others.
        for number, (component, step, value) in reversed(list(enumerate(self._views))):
            if step in (None, state.step) and state.sent.get(number) != repr(drawn := value(state)):
                updates[component], state.sent[number] = drawn, repr(drawn)
        if busy or state.tasks != before:
            state.refresh_until = monotonic() + _GRACE_SECONDS
        return updates | {self._timer: gr.update(active=monotonic() < state.refresh_until)}


def _or_problem(draw: _Draw, state: DataTabState) -> object:
    try:
        return draw(state)
    except SkillRagError as error:
        return render("data/problem", problem=str(error))
