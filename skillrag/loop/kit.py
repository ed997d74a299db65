"""What the loop works with."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from skillrag.events import Event
from skillrag.model.requests import Reply, Request
from skillrag.retrieval.collection import Collection
from skillrag.settings import Settings
from skillrag.trace import Fingerprint, Fork, Round, Routing, Verdict

if TYPE_CHECKING:
    from skillrag.loop.skill import Skill

_Result = TypeVar("_Result")

Program = Generator[Request | Event, Any, _Result]
"""Yields events, and requests whose replies are sent back in. It never calls a model itself."""


@dataclass(frozen=True)
class Failure:
    """A question whose latest attempt was turned down."""

    question: str
    rounds: tuple[Round, ...]

    @property
    def last(self) -> Round:
        return self.rounds[-1]


class Gate(Protocol):
    def judge(self, reply: Reply, closed_book: bool) -> Verdict: ...


class Router(Protocol):
    def route(self, failure: Failure, collection: Collection) -> Program[Routing]: ...


@dataclass(frozen=True)
class Kit:
    settings: Settings
    collection: Collection
    gate: Gate
    router: Router
    fingerprint: Fingerprint
    clip: Callable[[str, int], str]
    skills: Mapping[str, "Skill"]
    fork: Fork | None = None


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
