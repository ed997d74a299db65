"""Runs as streams of frames for the page: live, replayed, or whole."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.errors import SkillRagError
from skillrag.loop.events import Answering, Began, Event, Writing, replay
from skillrag.loop.runtime import Runtime
from skillrag.settings import checked_question
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import Live
from skillrag.trace import Round, Trace
from skillrag.ui.host import Host
from skillrag.ui.recordings import Recording, open_recording
from skillrag.ui.timeline import Timeline

Start = Callable[[Runtime], Generator[Event, None, None]]

_STEP_SECONDS = 0.55
_WORDS_PER_FRAME = 3
_FRAME_SECONDS = 0.06
_LIVE_FRAME_SECONDS = 0.15
_QUIET_SECONDS = 1.0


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
    timeline: Timeline, host: Host, start: Start, wanted: Callable[[], bool] = lambda: True
) -> Generator[Runtime | None, None, None]:
    """Fill the timeline from a live run. As it changes, yields the model that it runs on.

    It also yields every second, since only then does Gradio notice that a tab has closed.
    """
    runtime = None
    try:
        # A question that is refused is not shown either: it may be of any length.
        asked, timeline.question = timeline.question, ""
        timeline.question = checked_question(asked)
        with host.line.joined() as ahead:

            def still_wanted() -> bool:
                ahead()
                return wanted()

            yield from _wait(timeline, host, ahead, wanted)
            if wanted():
                if (runtime := host.runtime) is None:
                    raise SkillRagError(f"No model is loaded. {host.problem or ''}")
                with closing(host.follow(start(runtime), still_wanted)) as events:
                    yield from (runtime for _ in _fill(timeline, events, host.access.run_seconds))
        if not timeline.trace:
            timeline.message = "Stopped."
    except Exception as error:
        timeline.message, timeline.failed = host.access.explain(error), True
    yield runtime


def _wait(
    timeline: Timeline, host: Host, ahead: Callable[[], int], wanted: Callable[[], bool]
) -> Iterator[None]:
    drawn_at = 0.0
    while wanted():
        loading = host.runtime is None and host.progress
        if (place := ahead() + 1 - (0 if loading else host.runs_at_once)) < 1:
            break
        doing = "Waiting for the model to load" if loading else "The model is busy"
        before, timeline.place = timeline.message, place
        timeline.message = f"{doing}. Your question is number {place} in the queue."
        if timeline.message != before or time.monotonic() - drawn_at > _QUIET_SECONDS:
            yield None
            drawn_at = time.monotonic()
        time.sleep(_LIVE_FRAME_SECONDS)
    timeline.message, timeline.place = None, 0


def _fill(timeline: Timeline, events: Iterator[Event], seconds: float) -> Iterator[None]:
    began = drawn_at = time.monotonic()
    for event in events:
        if event == Writing(timeline.writing):
            pause = _QUIET_SECONDS
        else:
            # A quick model writes faster than a browser can draw.
            more_text = isinstance(event, Writing) and event.text and timeline.writing.strip()
            pause = _LIVE_FRAME_SECONDS if more_text else 0
            timeline.add(event)
        if timeline.trace:
            return
        if time.monotonic() - began > seconds:
            raise SkillRagError(f"On this server, a run is stopped after {seconds:.0f} seconds.")
        if time.monotonic() - drawn_at >= pause:
            yield
            drawn_at = time.monotonic()


def _paced(events: Iterator[Event]) -> Iterator[tuple[Event, float]]:
    """Each event with the pause after it, and each attempt written out a few words at a time."""
    for event in events:
        if isinstance(event, Round):
            words = event.text.split(" ")
            for count in range(1, len(words), _WORDS_PER_FRAME):
                yield Writing(" ".join(words[:count])), _FRAME_SECONDS
        yield event, 0 if isinstance(event, Began | Answering) else _STEP_SECONDS
