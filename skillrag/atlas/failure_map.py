"""A two-dimensional map of failure states, and where a new state belongs on it."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from skillrag.errors import SkillRagError
from skillrag.loop.gates import unit_scale
from skillrag.trace import Round, States, Trace

FEWEST_POINTS = 10
_NEIGHBOURS = 5
# Under some of numba's threading layers, two UMAP calls at once abort the process.
_fitting = Lock()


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


def middle_layer(states: States) -> States:
    """The probed layer that maps and headline scores use. It is fixed, not picked by result."""
    return unit_scale(states[..., (states.shape[-2] - 1) // 2, :])


def vectors_of(failures: Sequence[FailureState]) -> States:
    return middle_layer(np.array([failure.round.states for failure in failures], np.float32))


def project(failures: Sequence[FailureState]) -> NDArray[np.floating]:
    """UMAP coordinates. It is given no labels: with them it would draw clusters out of noise."""
    if len(failures) < FEWEST_POINTS:
        raise SkillRagError(
            f"A map needs at least {FEWEST_POINTS} failure states, and there are {len(failures)}."
        )
    with _fitting, warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        vectors = vectors_of(failures)
        reducer = UMAP(n_neighbors=min(15, len(failures) - 1), metric="cosine", random_state=0)
        return np.asarray(reducer.fit_transform(vectors - vectors.mean(0)))


@dataclass(frozen=True)
class FailureMap:
    failures: Sequence[FailureState]
    coordinates: NDArray[np.floating]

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
        centre, directions = self._directions
        offset = middle_layer(states) - centre
        cosines = directions @ offset / (np.linalg.norm(offset) + 1e-12)
        return np.asarray(np.maximum(1 - cosines, 1e-6))

    @cached_property
    def _directions(self) -> tuple[States, States]:
        vectors = vectors_of(self.failures)
        offsets = vectors - vectors.mean(0)
        return vectors.mean(0), offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-12)
