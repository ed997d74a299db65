"""How the steps reach the page: an event changes the visitor's desk, and the views follow it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

import gradio as gr
from pydantic import BaseModel, NonNegativeInt, ValidationError

from skillrag.errors import SkillRagError
from skillrag.ingest.passages import SIZE_LIMITS
from skillrag.study.store import study_names
from skillrag.ui.data.desk import FIRST_NAME, Desk
from skillrag.ui.data.uploads import Upload
from skillrag.ui.rendering import render, static_text
from skillrag.ui.shell import ACTION, Shell

Updates = dict[Any, Any] | None
_Item = TypeVar("_Item")
_TICK_SECONDS = 0.7


class Click(BaseModel):
    """What a view sends: the `data-` attributes of a button, and any files that came with it."""

    action: str
    key: str = ""
    first: NonNegativeInt = 0
    files: list[Upload] = []


@dataclass(frozen=True)
class Page(Generic[_Item]):
    items: Sequence[_Item]
    first: int
    size: int
    total: int


def paged(items: Sequence[_Item], first: int, size: int) -> Page[_Item]:
    first = min(first, max(len(items) - 1, 0) // size * size)
    return Page(items[first : first + size], first, size, len(items))


class Board:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self.name = gr.Textbox(FIRST_NAME, label="Collection", max_lines=1, render=False)
        self.outputs: list[Any] = [self.name, shell.study, shell.opened, shell.tabs]
        """Besides the views, what a handler may update."""
        self._desk = gr.State(Desk())
        # Not on the desk, which Gradio must be able to copy.
        self._locks: WeakKeyDictionary[Desk, Lock] = WeakKeyDictionary()
        self._timer = gr.Timer(_TICK_SECONDS, active=False)
        self._views: list[tuple[Any, str | None, Callable[[Desk], object]]] = []
        self._actions: dict[str, Callable[[Desk, Click], Updates]] = {}
        self._events: list[tuple[Any, Callable[..., Updates], list[Any], str]] = []

    def html(self, name: str, value: str = "") -> gr.HTML:
        """Markup whose buttons and drop zones reach `actions`."""
        component = gr.HTML(
            value,
            js_on_load=static_text("data.js"),
            apply_default_css=False,
            elem_id=f"data-{name}",
            limits=SIZE_LIMITS,
        )
        self._events.append((component.act, self._act, [], "multiple"))
        return component

    def view(self, name: str, step: str | None, draw: Callable[[Desk], str]) -> None:
        """Drawn again after every event, while its step is on show."""
        self.keep_up(self.html(name), step, partial(_or_problem, draw))

    def keep_up(self, component: Any, step: str | None, value: Callable[[Desk], object]) -> None:
        self._views.append((component, step, value))

    def actions(self, **handlers: Callable[[Desk, Click], Updates]) -> None:
        self._actions.update(handlers)

    def on(self, event: Any, handler: Callable[..., Updates], *inputs: Any) -> None:
        """The handler is given the desk and the inputs' values."""
        self._events.append(
            (event, lambda desk, _, *values: handler(desk, *values), list(inputs), "always_last")
        )

    def connect(self) -> None:
        outputs = [*self.outputs, self._timer, *(view[0] for view in self._views)]
        for event in (self.name.change, self.shell.study.change):
            self.on(event, lambda desk: None)
        for event, handler, inputs, mode in self._events:
            given = [self._desk, self.name, self.shell.study, *inputs]
            event(self._listener(handler), given, outputs, **ACTION | {"trigger_mode": mode})
        once: dict[str, Any] = ACTION | {"trigger_mode": "once"}
        self._timer.tick(self._tick, self._desk, outputs, **once)

    def show_study(self, desk: Desk, name: str) -> dict[Any, Any]:
        desk.study = name
        return {self.shell.study: gr.update(choices=study_names(), value=name)}

    def _listener(self, handler: Callable[..., Updates]) -> Callable[..., Any]:
        def listen(event: gr.EventData, desk: Desk, name: str, study: str, *values: Any) -> Any:
            with self._locks.setdefault(desk, Lock()):
                desk.name, desk.study, desk.problem = str(name or "").strip(), study, None
                try:
                    updates = handler(desk, event._data, *values)
                except SkillRagError as error:
                    updates, desk.problem = None, str(error)
                return self._drawn(desk) | (updates or {})

        return listen

    def _tick(self, desk: Desk) -> Any:
        with self._locks.setdefault(desk, Lock()):
            return self._drawn(desk)

    def _act(self, desk: Desk, payload: object) -> Updates:
        try:
            click = Click.model_validate(payload)
            handler = self._actions[click.action]
        except (ValidationError, KeyError):
            raise SkillRagError("The page sent something unexpected: reload it.") from None
        return handler(desk, click)

    def _drawn(self, desk: Desk) -> dict[Any, Any]:
        # Asked before drawing, so that work which ends meanwhile is still drawn once more.
        busy, updates = self._busy(desk), {}
        if desk.started and desk.started.ended.is_set():
            if desk.started.progress.unit == "question" and desk.started.progress.done:
                desk.ran = desk.started.name
                updates = self.show_study(desk, desk.ran)
            desk.started = None
        before = dict(desk.tasks)
        # The step bar comes first on the page and last here, since it sums up the others.
        for number, (component, step, value) in reversed(list(enumerate(self._views))):
            if step in (None, desk.step) and desk.sent.get(number) != repr(drawn := value(desk)):
                updates[component], desk.sent[number] = drawn, repr(drawn)
        return updates | {self._timer: gr.update(active=busy or desk.tasks != before)}

    def _busy(self, desk: Desk) -> bool:
        study = self.shell.host.study
        studying = bool(study and not study.ended.is_set())
        return studying or any(task.running for _, task in desk.tasks.values())


def _or_problem(draw: Callable[[Desk], str], desk: Desk) -> str:
    try:
        return draw(desk)
    except SkillRagError as error:
        return render("data/problem", problem=str(error))
