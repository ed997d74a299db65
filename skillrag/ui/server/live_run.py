"""A live run: its wait in the queue, then its events at a pace that a browser can draw."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from skillrag.errors import SkillRagError
from skillrag.loop.events import Event, Writing
from skillrag.loop.runtime import Runtime
from skillrag.settings import checked_question
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.server.model_service import ModelService

Start = Callable[[Runtime], Generator[Event, None, None]]

_FRAME_SECONDS = 0.15
_QUIET_SECONDS = 1.0


def run_live(
    timeline: Timeline,
    service: ModelService,
    start: Start,
    wanted: Callable[[], bool] = lambda: True,
) -> Generator[Runtime | None, None, None]:
    """Fill the timeline from a live run. As it changes, yields the model that it runs on.

    It also yields every second, so that it can be closed once nobody is watching.
    """
    runtime = None
    try:
        # A question that is refused is not shown either: it may be of any length.
        asked, timeline.question = timeline.question, ""
        timeline.question = checked_question(asked)
        with service.queue.joined() as ahead:

            def still_wanted() -> bool:
                ahead()
                return wanted()

            yield from _wait(timeline, service, ahead, wanted)
            if wanted():
                runtime = service.loaded()
                with closing(service.follow(start(runtime), still_wanted)) as events:
                    yield from (
                        runtime for _ in _fill(timeline, events, service.access.run_seconds)
                    )
        if not timeline.trace:
            timeline.message = "Stopped."
    except GeneratorExit:
        if not timeline.trace:
            timeline.message = "Stopped, because the page was closed."
        raise
    except Exception as error:
        timeline.message, timeline.failed = service.access.explain(error), True
    yield runtime


def _wait(
    timeline: Timeline, service: ModelService, ahead: Callable[[], int], wanted: Callable[[], bool]
) -> Iterator[None]:
    drawn_at = 0.0
    while wanted():
        loading = service.runtime is None and service.progress
        if (place := ahead() + 1 - (0 if loading else service.runs_at_once)) < 1:
            break
        doing = "Waiting for the model to load" if loading else "The model is busy"
        before, timeline.place = timeline.message, place
        timeline.message = f"{doing}. Your question is number {place} in the queue."
        if timeline.message != before or time.monotonic() - drawn_at > _QUIET_SECONDS:
            yield None
            drawn_at = time.monotonic()
        time.sleep(_FRAME_SECONDS)
    timeline.message, timeline.place = None, 0


def _fill(timeline: Timeline, events: Iterator[Event], seconds: float) -> Iterator[None]:
    began = drawn_at = time.monotonic()
    for event in events:
        if event == Writing(timeline.writing):
            pause = _QUIET_SECONDS
        else:
            # A quick model writes faster than a browser can draw.
            more_text = isinstance(event, Writing) and event.text and timeline.writing.strip()
            pause = _FRAME_SECONDS if more_text else 0
            timeline.add(event)
        if timeline.trace:
            return
        if time.monotonic() - began > seconds:
            raise SkillRagError(f"On this server, a run is stopped after {seconds:.0f} seconds.")
        if time.monotonic() - drawn_at >= pause:
            yield
            drawn_at = time.monotonic()
