"""The loop and its parts are generators, so that one driver can stream them or batch them."""

from collections.abc import Generator
from typing import Any, TypeVar

from skillrag.loop.events import Event
from skillrag.model.requests import Reply, Request

_Result = TypeVar("_Result")

Program = Generator[Request | Event, Any, _Result]
"""Yields events, and requests whose replies are sent back in. It never calls a model itself."""


def ask(request: Request) -> Program[str]:
    """The text of the model's reply."""
    reply: Reply = yield request
    return reply.text.strip()


def with_replies(program: Program[_Result]) -> Program[tuple[_Result, list[Reply]]]:
    """Run a program, and return the model's replies to it beside its result."""
    replies, sent = [], None
    try:
        while True:
            sent = yield program.send(sent)
            if isinstance(sent, Reply):
                replies.append(sent)
    except StopIteration as end:
        return end.value, replies
