"""The recorded failures most like a failed round, and what fixed them."""

from collections import Counter
from dataclasses import dataclass

from skillrag.analysis.maps.failure_table import why_unrouted
from skillrag.ui.tabs.trajectory.columns import RunColumn
from skillrag.ui.tabs.trajectory.comparison import RunComparison

_COUNT = 5


@dataclass(frozen=True)
class Neighbour:
    question_id: str
    question: str
    round: int
    route: str
    """In words, such as `routed to focus`."""
    fixed_by: tuple[str, ...] | None
    """The skills whose try mended the question's first failure; None if none is on record."""


@dataclass(frozen=True)
class Neighbours:
    nearest: list[Neighbour]

    @property
    def fixes(self) -> list[tuple[str, int]]:
        return Counter(name for each in self.nearest for name in each.fixed_by or ()).most_common()

    @property
    def unfixed(self) -> int:
        return sum(each.fixed_by == () for each in self.nearest)


def neighbours_of(comparison: RunComparison, column: RunColumn, index: int) -> Neighbours | None:
    """One failure for each of the nearest other questions."""
    failure_map, round_ = comparison.map_for(column), column.timeline.rounds[index]
    if not failure_map or round_.closed_book or round_.verdict.passed:
        return None
    if (states := failure_map.states_of(round_)) is None:
        return None
    nearest: dict[str, Neighbour] = {}
    for failure in failure_map.nearest(states, len(failure_map.failures)):
        id_ = failure.trace.id
        if id_ != comparison.question.id and id_ not in nearest:
            fixed_by = comparison.recording.fixed_by(id_)
            routed = failure.round.routed
            route = f"routed to {routed}" if routed else why_unrouted(failure.trace)
            nearest[id_] = Neighbour(id_, failure.trace.question, failure.index, route, fixed_by)
        if len(nearest) == _COUNT:
            break
    return Neighbours(list(nearest.values())) if nearest else None
