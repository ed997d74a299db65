"""A two-dimensional map of failure states, and where a new state belongs on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillrag.analysis.maps.projection import Points, directions, layer_vectors
from skillrag.trace import Round, States, Trace

_NEIGHBOURS = 5


@dataclass(frozen=True)
class FailureState:
    trace: Trace
    index: int

    @property
    def round(self) -> Round:
        return self.trace.rounds[self.index]


def failure_states(traces: Iterable[Trace]) -> list[FailureState]:
    return [
        FailureState(trace, index)
        for trace in traces
        for index in trace.failures
        if trace.rounds[index].states is not None
    ]


def vectors_of(failures: Sequence[FailureState], layer: int | None = None) -> States:
    states = (np.asarray(failure.round.states) for failure in failures)
    return np.array([layer_vectors(each, layer) for each in states], np.float32)


@dataclass(frozen=True)
class FailureMap:
    failures: Sequence[FailureState]
    coordinates: Points
    layer: int | None = None
    """Its position among the probed layers; None for the default."""

    def nearest(self, states: States, count: int) -> list[FailureState]:
        """The recorded failures most like this state, nearest first, in the original space."""
        return [self.failures[row] for row in np.argsort(self._distances(states))[:count]]

    def place(self, states: States) -> tuple[float, float]:
        """A point among the state's nearest recorded neighbours. The map itself never moves."""
        distances = self._distances(states)
        nearest = np.argsort(distances)[:_NEIGHBOURS]
        weights, points = distances[nearest] ** -2.0, self.coordinates[nearest]
        # Neighbours may lie in different islands, and their mean in the sea between. So keep
        # those close to the most central one.
        gaps = np.linalg.norm(points[:, None] - points, axis=-1)
        from_central = gaps[np.argmin(gaps @ weights)]
        close = from_central <= np.median(from_central)
        x, y = np.average(points[close], axis=0, weights=weights[close])
        return float(x), float(y)

    def _distances(self, states: States) -> States:
        centre, recorded = self._directions
        cosines = recorded @ directions(layer_vectors(states, self.layer), centre)
        return np.asarray(np.maximum(1 - cosines, 1e-6))

    @cached_property
    def _directions(self) -> tuple[States, States]:
        vectors = vectors_of(self.failures, self.layer)
        return vectors.mean(0), directions(vectors)
