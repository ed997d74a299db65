"""A recorded run, played step by step."""

import time
from collections.abc import Iterator

from skillrag.loop.events import Answering, Began, Event, Writing, replay
from skillrag.trace import Round, Trace
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.shared.recordings import Recording
from skillrag.ui.tabs.ask.state import AskState, RecordedRun

_STEP_SECONDS = 0.55
_WORDS_PER_FRAME = 3
_FRAME_SECONDS = 0.06


def replayed(state: AskState, recording: Recording, trace: Trace) -> Iterator[Timeline]:
    """Stop skips to its end."""
    turn = state.take_turn(RecordedRun(recording.study.name, trace))
    timeline = Timeline(trace.question, recording.questions[trace.id], trace.model)
    for event, pause in _paced(replay(trace)):
        if state.turn != turn:
            return
        timeline.add(event)
        if timeline.trace or not state.stopped:
            yield timeline
            time.sleep(0 if timeline.trace else pause)


def _paced(events: Iterator[Event]) -> Iterator[tuple[Event, float]]:
    """Each event with the pause after it, and each attempt written out a few words at a time."""
    for event in events:
        if isinstance(event, Round):
            words = event.text.split(" ")
            for count in range(1, len(words), _WORDS_PER_FRAME):
                yield Writing(" ".join(words[:count])), _FRAME_SECONDS
        yield event, 0 if isinstance(event, Began | Answering) else _STEP_SECONDS
