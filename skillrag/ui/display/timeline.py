"""A run as it stands after the events so far. Live and recorded runs are drawn alike."""

import secrets
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.grading.judgement import NO_REFERENCE, Judgement
from skillrag.grading.verdicts import judgement, run_judgement
from skillrag.loop.events import Answering, Began, Event, Finished, Writing, replay
from skillrag.trace import LOGGED, Note, Question, Round, Routing, Search, Trace
from skillrag.ui.display.map_data import path_of
from skillrag.ui.display.rendering import render


@dataclass
class _Card:
    began: Began
    steps: list[Search | Note] = field(default_factory=list)
    answering: bool = False
    round: Round | None = None

    @property
    def logged(self) -> bool:
        """A log holds no prompt."""
        return self.round is not None and not self.round.prompt


@dataclass
class Timeline:
    question: str
    known: Question | None = None
    """The recorded question, with its answers and support."""
    recorded: bool = False
    cards: list[_Card] = field(default_factory=list)
    writing: str = ""
    trace: Trace | None = None
    message: str | None = None
    """Why the run has not begun, or why it ended early."""
    failed: bool = False
    place: int = 0
    """In the queue, from 1; 0 once the run has begun."""
    key: str = field(default_factory=lambda: secrets.token_hex(6))
    """Tells this showing of a run from any other."""
    events: int = 0
    _placed: tuple[FailureMap | None, list[Round], dict[str, Any]] | None = None

    @classmethod
    def of(cls, trace: Trace, known: Question | None, recorded: bool = True) -> "Timeline":
        timeline = cls(trace.question, known, recorded)
        for event in replay(trace):
            timeline.add(event)
        return timeline

    @property
    def rounds(self) -> list[Round]:
        return [card.round for card in self.cards if card.round]

    @property
    def searches(self) -> list[Search]:
        return [step for card in self.cards for step in card.steps if isinstance(step, Search)]

    @property
    def logged(self) -> bool:
        """As the log has it. In a fork, only the first card is."""
        return self.trace is not None and self.trace.method == LOGGED and not self.trace.fork

    @property
    def active(self) -> bool:
        return not self.trace and not self.message

    def path(self, failure_map: FailureMap | None) -> dict[str, Any]:
        """The rounds' places on the map, worked out again only when a round changes."""
        rounds, placed = self.rounds, self._placed
        if not placed or placed[0] is not failure_map or placed[1] != rounds:
            placed = self._placed = failure_map, rounds, path_of(self.question, rounds, failure_map)
        return placed[2]

    def already_held(self, search: Search) -> list[str]:
        """Titles of hits that outranked the search's new passages but were evidence already."""
        earlier = takewhile(lambda step: step is not search, self.searches)
        titles = {found.id: found.title or found.id for step in earlier for found in step.passages}
        new = [passage.id for passage in search.passages]
        ahead = takewhile(lambda hit: [hit] != new[-1:], search.ranking)
        return [titles[hit] for hit in ahead if hit not in new and hit in titles]

    def add(self, event: Event) -> None:
        self.writing = ""
        match event:
            case Began():
                self.cards.append(_Card(event))
            case Search() | Note():
                self.cards[-1].steps.append(event)
            case Answering():
                self.cards[-1].answering = True
            case Writing(text):
                self.writing = text
            case Round():
                self.cards[-1].round = event
            case Routing():
                self.cards[-1].round = replace(self.rounds[-1], routing=event)
            case Finished(trace):
                self.trace = trace
                for card, round_ in zip(self.cards, trace.rounds, strict=True):
                    card.round = round_
        self.events += 1

    @property
    def support(self) -> set[str]:
        return (
            {id_ for any_of in self.known.support_groups for id_ in any_of} if self.known else set()
        )

    @property
    def run_judgement(self) -> Judgement:
        return run_judgement(self.trace, self.known) if self.trace and self.known else NO_REFERENCE

    def judgement(self, answer: str) -> Judgement:
        return judgement(answer, self.known) if self.known else NO_REFERENCE

    def html(self) -> str:
        return render("timeline", run=self)
