"""Runs as streams of frames for the page: live, replayed, or whole."""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any

from skillrag.atlas.failure_map import FailureMap
from skillrag.errors import SkillRagError, one_line
from skillrag.events import Answering, Began, Event, Writing, replay
from skillrag.home import STARTER
from skillrag.loop.runtime import Runtime
from skillrag.settings import checked_question
from skillrag.trace import Round
from skillrag.ui.host import Host
from skillrag.ui.map_view import path_of
from skillrag.ui.recordings import Recording, open_recording
from skillrag.ui.timeline import Timeline

_STEP_SECONDS = 0.55
_WORDS_PER_FRAME = 3
_FRAME_SECONDS = 0.06


@dataclass(frozen=True)
class Frame:
    html: str
    path: dict[str, Any]


@dataclass
class Visit:
    """One open page. Each action takes a new turn, which ends the stream before it."""

    turn: int = 0
    stopped: bool = False
    recorded: tuple[str, str] | None = None
    """The question and collection of the recorded run on show."""

    recording: Recording | None = None
    """The study whose map is on show, as it was when it was drawn; None for the starter."""

    @property
    def shown(self) -> Recording:
        return self.recording or open_recording(STARTER)

    def take_turn(self) -> int:
        self.turn, self.stopped = self.turn + 1, False
        return self.turn


def frame(timeline: Timeline, failure_map: FailureMap | None) -> Frame:
    return Frame(timeline.html(), path_of(timeline.question, timeline.rounds, failure_map))


def whole(recording: Recording, question_id: str) -> Frame:
    timeline = Timeline.of(recording.trace(question_id), recording.questions[question_id])
    return frame(timeline, recording.map)


def replayed(visit: Visit, recording: Recording, question_id: str) -> Iterator[Frame]:
    """A recorded run, step by step. Stop skips to its end."""
    turn, trace = visit.take_turn(), recording.trace(question_id)
    timeline = Timeline(trace.question, recording.questions[question_id], trace.model)
    for event, pause in _paced(replay(trace)):
        if visit.turn != turn:
            return
        timeline.add(event)
        if timeline.trace or not visit.stopped:
            yield frame(timeline, recording.map if visit.shown is recording else None)
            time.sleep(0 if timeline.trace else pause)


def live(
    visit: Visit,
    host: Host,
    question: str,
    start: Callable[[Runtime], Generator[Event, None, None]],
) -> Iterator[Frame]:
    turn, timeline, runtime = visit.take_turn(), Timeline(""), None

    def now() -> Frame:
        return frame(timeline, visit.shown.map_for(runtime.fingerprint) if runtime else None)

    def wanted() -> bool:
        return visit.turn == turn and not visit.stopped

    try:
        timeline.question = checked_question(question)
        timeline.message = "Waiting for the model. This question starts as soon as it is ready."
        while host.runtime is None and host.progress and wanted():
            yield now()
            time.sleep(0.3)
        timeline.message = None
        if wanted():
            if (runtime := host.runtime) is None:
                raise SkillRagError(f"No model is loaded. {host.problem or ''}")
            for event in host.follow(start(runtime), wanted):
                if event != Writing(timeline.writing):
                    timeline.add(event)
                    yield now()
        if not timeline.trace:
            timeline.message = "Stopped."
    except Exception as error:
        timeline.message, timeline.failed = one_line(error), True
    if visit.turn == turn:
        yield now()


def _paced(events: Iterator[Event]) -> Iterator[tuple[Event, float]]:
    """Each event with the pause after it, and each attempt written out a few words at a time."""
    for event in events:
        if isinstance(event, Round):
            words = event.text.split(" ")
            for count in range(1, len(words), _WORDS_PER_FRAME):
                yield Writing(" ".join(words[:count])), _FRAME_SECONDS
        yield event, 0 if isinstance(event, Began | Answering) else _STEP_SECONDS
