"""The recorded failures most like a failed round, and what fixed them."""

from dataclasses import dataclass

from skillrag.analysis.maps.failure_map import RecordedRound
from skillrag.analysis.maps.failure_table import why_unrouted
from skillrag.ui.shared.similar_failures import similar_failures_in
from skillrag.ui.tabs.trajectory.columns import RunColumn
from skillrag.ui.tabs.trajectory.comparison import RunComparison


@dataclass(frozen=True)
class Neighbour:
    question_id: str
    question: str
    round: int
    route: str
    """In words, such as `routed to focus`."""
    fixed_by: tuple[str, ...] | None
    """The skills whose try mended this failure; None if none is on record."""


@dataclass(frozen=True)
class Neighbours:
    nearest: list[Neighbour]
    fixes: list[tuple[str, int]]

    @property
    def unfixed(self) -> int:
        return sum(each.fixed_by == () for each in self.nearest)


def neighbours_of(comparison: RunComparison, column: RunColumn, index: int) -> Neighbours | None:
    similar = similar_failures_in(comparison.recording) if comparison.map_for(column) else None
    round_, question = column.timeline.rounds[index], comparison.question.question
    if not similar or not (nearest := similar.nearest(round_, question)):
        return None
    listed = [
        Neighbour(it.trace.id, it.trace.question, it.index, _route(it), similar.fixed_by(it))
        for it in nearest
    ]
    return Neighbours(listed, similar.votes(nearest))


def _route(failure: RecordedRound) -> str:
    routed = failure.round.routed
    return f"routed to {routed}" if routed else why_unrouted(failure.trace)
