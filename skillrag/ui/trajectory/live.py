"""New lanes that the model fills: another method, or a fork."""

from collections.abc import Callable, Generator, Iterator

from skillrag.errors import SkillRagError
from skillrag.events import Event
from skillrag.loop.runtime import Runtime
from skillrag.retrieval.collection import Collection
from skillrag.retrieval.store import open_collection
from skillrag.settings import METHODS, Settings, check_choice
from skillrag.trace import Fork
from skillrag.ui import playback
from skillrag.ui.host import Host
from skillrag.ui.timeline import Timeline
from skillrag.ui.trajectory.board import Board
from skillrag.ui.trajectory.kept import keep
from skillrag.ui.trajectory.lanes import Lane

_Start = Callable[[Runtime, Collection], Generator[Event, None, None]]


def run_method(host: Host, board: Board, method: str, settings: Settings) -> Iterator[None]:
    check_choice("method", method, METHODS)
    question = board.question.question
    lane = Lane(Timeline(question), method, settings)
    board.add(lane)
    return _follow(host, board, lane, lambda it, found: it.ask(question, found, method, settings))


def run_fork(
    host: Host, board: Board, parent: Lane, fork: Fork, settings: Settings
) -> Iterator[None]:
    trace = parent.trace
    lane = Lane(Timeline(trace.question), trace.method, settings, fork)
    board.add(lane, beside=parent)
    return _follow(host, board, lane, lambda it, found: it.fork(trace, fork, found, settings))


def _follow(host: Host, board: Board, lane: Lane, start: _Start) -> Iterator[None]:
    """Yields whenever the lane has changed. A finished run is kept, so that its link works."""

    def begin(runtime: Runtime) -> Generator[Event, None, None]:
        collection = open_collection(board.collection)
        lane.digest, lane.fingerprint = collection.digest, runtime.fingerprint
        return start(runtime, collection)

    lane.running = True
    try:
        for _ in playback.live(lane.timeline, host, begin, lambda: not lane.stopped):
            if not lane.timeline.trace:
                yield
        if lane.timeline.trace:
            lane.run = keep(lane.timeline.trace, lane.digest)
    except SkillRagError as error:
        lane.warning = f"The link leaves this run out. {error}"
    finally:
        lane.running = False
