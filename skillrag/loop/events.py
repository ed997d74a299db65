"""The steps of a run, as pages and terminals receive them. Recorded runs replay as the same."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from skillrag.trace import Note, Round, Routing, Search, Trace


@dataclass(frozen=True)
class Began:
    skill: str | None
    closed_book: bool


@dataclass(frozen=True)
class Answering:
    """What the model writes from here on is the round's attempt."""


@dataclass(frozen=True)
class Writing:
    text: str
    """All that the model has written for its current request; empty while it reads."""


@dataclass(frozen=True)
class Finished:
    trace: Trace


Event = Began | Search | Note | Answering | Writing | Round | Routing | Finished


def replay(trace: Trace) -> Iterator[Event]:
    """The events of the run that made `trace`, less the streamed text."""
    yield from replay_rounds(trace.rounds)
    yield Finished(trace)


def replay_rounds(rounds: Iterable[Round]) -> Iterator[Event]:
    for round_ in rounds:
        yield Began(round_.skill, round_.closed_book)
        yield from round_.steps
        yield Answering()
        yield replace(round_, routing=None)
        if round_.routing:
            yield round_.routing
