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
from skillrag.trace import Round, Trace
from skillrag.ui.host import Host
from skillrag.ui.recordings import Recording, open_recording
from skillrag.ui.timeline import Timeline

Start = Callable[[Runtime], Generator[Event, None, None]]

_STEP_SECONDS = 0.55
_WORDS_PER_FRAME = 3
_FRAME_SECONDS = 0.06
_LIVE_FRAME_SECONDS = 0.15


@dataclass(frozen=True)
class Frame:
    html: str
    path: dict[str, Any]
    finished: bool


@dataclass(frozen=True)
class Recorded:
    study: str
    question_id: str
    question: str
    collection: str


@dataclass(frozen=True)
class Live:
    trace: Trace
    digest: str
    """Of the collection, as the run saw it."""


@dataclass
class Visit:
    """One open page. Each action takes a new turn, which ends the stream before it."""

    turn: int = 0
    stopped: bool = False
    run: Recorded | Live | None = None
    """The run on show, unless it is live and unfinished."""
    recording: Recording | None = None

    @property
    def shown(self) -> Recording:
        """The study whose map is on show, as it was when it was drawn."""
        self.recording = self.recording or open_recording(STARTER)
        return self.recording

    def take_turn(self) -> int:
        self.turn, self.stopped, self.run = self.turn + 1, False, None
        return self.turn

    def begin(self, recording: Recording, trace: Trace) -> Timeline:
        """Put a recorded run on show. Its timeline is still empty."""
        self.run = Recorded(recording.study.name, trace.id, trace.question, trace.collection)
        return Timeline(trace.question, recording.questions[trace.id], trace.model)


def frame(timeline: Timeline, failure_map: FailureMap | None) -> Frame:
    return Frame(timeline.html(), timeline.path(failure_map), bool(timeline.trace))


def whole(visit: Visit, question_id: str) -> Frame:
    visit.take_turn()
    trace = visit.shown.trace(question_id)
    timeline = visit.begin(visit.shown, trace)
    for event in replay(trace):
        timeline.add(event)
    return frame(timeline, visit.shown.map)


def replayed(visit: Visit, recording: Recording, question_id: str) -> Iterator[Frame]:
    """A recorded run, step by step. Stop skips to its end."""
    turn, trace = visit.take_turn(), recording.trace(question_id)
    timeline = visit.begin(recording, trace)
    for event, pause in _paced(replay(trace)):
        if visit.turn != turn:
            return
        timeline.add(event)
        if timeline.trace or not visit.stopped:
            yield frame(timeline, visit.shown.map_for(trace.fingerprint))
            time.sleep(0 if timeline.trace else pause)


def live(
    timeline: Timeline, host: Host, start: Start, wanted: Callable[[], bool]
) -> Iterator[Runtime | None]:
    """Fill the timeline from a live run. As it changes, yields the model that it runs on."""
    runtime, drawn_at = None, 0.0
    try:
        # A question that is refused is not shown either: it may be of any length.
        asked, timeline.question = timeline.question, ""
        timeline.question = checked_question(asked)
        timeline.message = "Waiting for the model. This starts as soon as it is ready."
        while host.runtime is None and host.progress and wanted():
            yield None
            time.sleep(0.3)
        timeline.message = None
        if wanted():
            if (runtime := host.runtime) is None:
                raise SkillRagError(f"No model is loaded. {host.problem or ''}")
            for event in host.follow(start(runtime), wanted):
                if event == Writing(timeline.writing):
                    continue
                more_text = isinstance(event, Writing) and event.text and timeline.writing.strip()
                timeline.add(event)
                # A quick model writes faster than a browser can draw.
                if not more_text or time.monotonic() - drawn_at > _LIVE_FRAME_SECONDS:
                    yield runtime
                    drawn_at = time.monotonic()
        if not timeline.trace:
            timeline.message = "Stopped."
    except Exception as error:
        timeline.message, timeline.failed = one_line(error), True
    yield runtime


def _paced(events: Iterator[Event]) -> Iterator[tuple[Event, float]]:
    """Each event with the pause after it, and each attempt written out a few words at a time."""
    for event in events:
        if isinstance(event, Round):
            words = event.text.split(" ")
            for count in range(1, len(words), _WORDS_PER_FRAME):
                yield Writing(" ".join(words[:count])), _FRAME_SECONDS
        yield event, 0 if isinstance(event, Began | Answering) else _STEP_SECONDS
