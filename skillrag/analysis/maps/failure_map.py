"""A two-dimensional map of attempts by their hidden states, and where a new one belongs on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillrag.analysis.maps.projection import Points, Turn, directions, layer_vectors
from skillrag.trace import Fingerprint, Round, States, Trace

_NEIGHBOURS = 5


def states_in(round_: Round, turn: Turn) -> States | None:
    return round_.check_states if turn == "check" else round_.states


@dataclass(frozen=True)
class RecordedRound:
    trace: Trace
    index: int

    @property
    def round(self) -> Round:
        return self.trace.rounds[self.index]

    @property
    def accepted(self) -> bool:
        return self.round.verdict.passed


def vectors_of(rounds: Sequence[RecordedRound], turn: Turn, layer: int) -> States:
    states = (np.asarray(states_in(each.round, turn)) for each in rounds)
    return np.array([layer_vectors(each, layer) for each in states], np.float32)


@dataclass(frozen=True)
class FailureMap:
    rounds: Sequence[RecordedRound]
    """Everything that is drawn: the failures, and the accepted attempts."""
    points: Points
    turn: Turn
    layer: int
    """Its position among the probed layers."""

    @property
    def fingerprint(self) -> Fingerprint:
        return self.rounds[0].trace.fingerprint

    @cached_property
    def failures(self) -> list[RecordedRound]:
        return [each for each in self.rounds if not each.accepted]

    @cached_property
    def coordinates(self) -> Points:
        """Those of the failures."""
        return np.asarray(self.points[self._failed])

    @cached_property
    def vectors(self) -> States:
        return vectors_of(self.rounds, self.turn, self.layer)

    def states_of(self, round_: Round) -> States | None:
        """The kind that this map is made of. None if the round has none, and so no place."""
        return states_in(round_, self.turn)

    def place(self, states: States) -> tuple[float, float]:
        """A point among the state's nearest recorded neighbours. The map itself never moves."""
        distances = self.distances(states)
        nearest = np.argsort(distances)[:_NEIGHBOURS]
        weights, points = distances[nearest] ** -2.0, self.points[nearest]
        # Neighbours may lie in different islands, and their mean in the sea between. So keep
        # those close to the most central one.
        gaps = np.linalg.norm(points[:, None] - points, axis=-1)
        from_central = gaps[np.argmin(gaps @ weights)]
        close = from_central <= np.median(from_central)
        x, y = np.average(points[close], axis=0, weights=weights[close])
        return float(x), float(y)

    def distances(self, states: States) -> States:
        """By cosine, to each of `rounds`."""
        centre, recorded = self._directions
        cosines = recorded @ directions(layer_vectors(states, self.layer), centre)
        return np.asarray(np.maximum(1 - cosines, 1e-6))

    @cached_property
    def _failed(self) -> np.ndarray:
        return np.array([not each.accepted for each in self.rounds])

    @cached_property
    def _directions(self) -> tuple[States, States]:
        return self.vectors.mean(0), directions(self.vectors)
