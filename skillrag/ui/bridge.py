"""The one way from the page's scripts to Python. `static/bridge.js` is the other half.

A message's `action` names a handler, and its other fields are that handler's keyword-only
arguments, which are checked against their annotations before it runs.
Anyone can post to these events, so a handler still opens data through `Access` alone.
"""

import html
import inspect
import json
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import gradio as gr
from pydantic import BaseModel, ValidationError, create_model

from skillrag.errors import SkillRagError
from skillrag.ui.display.rendering import static_text
from skillrag.ui.server.access import Access

Handler = Callable[..., Any]
# No limit and no discarded clicks: live runs have their own queue, and a new turn ends the last.
ACTION: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "concurrency_limit": None,
    "trigger_mode": "multiple",
}
UNCHANGED: Any = gr.skip()
"""For a stream with nothing to say: one that ends without a frame empties all its outputs."""


def component(value: Any, script: str = "", markup: str = "${value}", **props: Any) -> gr.HTML:
    """Its `data-action` controls send messages, and its script may `send` and `requestReply`."""
    script = static_text("bridge.js") + script
    return gr.HTML(value, html_template=markup, js_on_load=script, apply_default_css=False, **props)


def listen(
    sources: Sequence[gr.HTML],
    actions: Mapping[str, Handler],
    inputs: Any,
    outputs: Any,
    run: Handler = operator.call,
    **options: Any,
) -> None:
    """`run` is given the message's handler and the inputs' values, and may stream its updates."""

    def once(event: gr.EventData, *values: Any) -> Any:
        return run(_handler_for(event, actions), *values)

    def stream(event: gr.EventData, *values: Any) -> Iterator[Any]:
        yield from once(event, *values)

    listener = stream if inspect.isgeneratorfunction(run) else once
    for it in sources:
        it.message(listener, inputs, outputs, **ACTION | options)


def answer(source: gr.HTML, actions: Mapping[str, Handler]) -> None:
    """The handler's result goes back to the script as the component's value, unless overtaken."""

    def reply(event: gr.EventData, latest: dict[str, int]) -> Any:
        handler = _handler_for(event, actions)
        number = int(event.number)
        latest["number"] = max(latest["number"], number)
        # Sent as text: Gradio would walk every number of a large reply to encode it.
        text = json.dumps(handler())
        return {"number": number, "text": text} if latest["number"] == number else gr.skip()

    replying = source.request(reply, gr.State({"number": 0}), source, **ACTION)
    replying.failure(None, None, source, js="() => ({ failed: Date.now() })", **ACTION)


class ReplyOrder:
    """Has a tab drawn again when the browser applies one of its replies after a later one.

    Gradio keeps a reply until the request that sent it has returned, so a slow request lets later
    replies overtake it, in whatever order the server sent them.
    """

    def __init__(self) -> None:
        self.output = component(0, static_text("reply_order.js"), "", elem_classes="sr-reply-order")
        self._numbers = count(1)

    def next(self) -> dict[Any, int]:
        """An update to send with a reply. Take it before reading what the reply shows."""
        return {self.output: next(self._numbers)}

    def on_overtaken(self, redraw: Handler, inputs: Any, outputs: Any, **options: Any) -> None:
        """`redraw` must send all that is on show, changed or not."""
        options["trigger_mode"] = "always_last"
        listen([self.output], {"redraw": redraw}, inputs, outputs, **options)


@contextmanager
def refusing(access: Access) -> Iterator[None]:
    """Inside an event, shows a user's error as Gradio's own, which is drawn as HTML."""
    try:
        yield
    except SkillRagError as error:
        raise gr.Error(html.escape(access.explain(error)), print_exception=False) from error


def _handler_for(event: gr.EventData, actions: Mapping[str, Handler]) -> Handler:
    try:
        handler = actions[event.sent["action"]]
        return partial(handler, **dict(_arguments_of(handler).model_validate(event.sent)))
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg'][:200]}"
    except (AttributeError, KeyError, TypeError):
        fault = "action"
    raise gr.Error(html.escape(f"The page sent a bad {fault}."), print_exception=False)


def _arguments_of(handler: Handler) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (it.annotation, ... if it.default is it.empty else it.default)
        for name, it in inspect.signature(handler).parameters.items()
        if it.kind is it.KEYWORD_ONLY
    }
    return create_model("Message", **fields)
