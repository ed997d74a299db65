"""New lanes that the model fills: another method, or a fork."""

from collections.abc import Iterator

from skillrag.loop.methods import METHODS
from skillrag.settings import Settings, check_choice
from skillrag.trace import Fork
from skillrag.ui import playback
from skillrag.ui.host import Host
from skillrag.ui.timeline import Timeline
from skillrag.ui.trajectory.board import Board
from skillrag.ui.trajectory.lanes import Lane


def run_method(host: Host, board: Board, method: str, settings: Settings) -> Iterator[None]:
    check_choice("method", method, METHODS)
    question, found = (
        board.question.question,
        host.access.collection_for(board.collection, settings),
    )
    lane = Lane(Timeline(question), method, settings, digest=found.digest)
    board.add(lane)
    return _follow(host, board, lane, lambda it: it.ask(question, found, method, settings))


def run_fork(
    host: Host, board: Board, parent: Lane, fork: Fork, settings: Settings
) -> Iterator[None]:
    trace, found = parent.trace, host.access.collection_for(board.collection, settings)
    lane = Lane(Timeline(trace.question), trace.method, settings, fork, digest=found.digest)
    board.add(lane, beside=parent)
    return _follow(host, board, lane, lambda it: it.fork(trace, fork, found, settings))


def _follow(host: Host, board: Board, lane: Lane, start: playback.Start) -> Iterator[None]:
    """Yields whenever the lane has changed."""
    lane.running = True
    try:
        for runtime in playback.live(lane.timeline, host, start, lambda: not lane.stopped):
            lane.fingerprint = runtime.fingerprint if runtime else None
            if not lane.timeline.trace:
                yield
        if lane.timeline.trace:
            board.keep(lane)
    finally:
        lane.running = False
