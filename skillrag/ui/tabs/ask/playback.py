"""A recorded run, played step by step."""

import time
from collections.abc import Iterator

from skillrag.loop.events import Answering, Began, Event, Writing, replay
from skillrag.trace import Round
from skillrag.ui.tabs.ask.state import AskState, RecordedRun

_STEP_SECONDS = 0.55
_WORDS_PER_FRAME = 3
_FRAME_SECONDS = 0.06


def replayed(state: AskState, run: RecordedRun) -> Iterator[None]:
    """Fills its timeline, for as long as it is on show. Stop skips to its end."""
    for event, pause in _paced(replay(run.trace)):
        if state.run is not run:
            return
        run.timeline.add(event)
        if not (run.timeline.trace or run.stopped):
            yield
            time.sleep(pause)


def _paced(events: Iterator[Event]) -> Iterator[tuple[Event, float]]:
    """Each event with the pause after it, and each attempt written out a few words at a time."""
    for event in events:
        if isinstance(event, Round):
            words = event.text.split(" ")
            for count in range(1, len(words), _WORDS_PER_FRAME):
                yield Writing(" ".join(words[:count])), _FRAME_SECONDS
        yield event, 0 if isinstance(event, Began | Answering) else _STEP_SECONDS
