"""A map as the atlas draws it: a place for each row, and how far the picture can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillrag.analysis.maps.failure_map import FailureMap, RecordedRound, states_in
from skillrag.analysis.maps.projection import Trustworthiness, Turn, trustworthiness
from skillrag.analysis.maps.purity import Purities, map_purities
from skillrag.trace import Estimate, Question


@dataclass(frozen=True)
class DrawnMap:
    turn: Turn
    layer: int
    """The model's number for it."""
    projection: str
    rows: list[int]
    """The rows that have a place: those with such states."""
    x: list[float]
    y: list[float]
    trustworthiness: Trustworthiness
    purity: Purities
    evidence_among_failures: Estimate | None
    """The purity by evidence, without the accepted attempts."""

    @classmethod
    def of(
        cls,
        failure_map: FailureMap,
        projection: str,
        rounds: Sequence[RecordedRound],
        questions: Mapping[str, Question],
    ) -> "DrawnMap":
        """`rounds` are the rows, from which the map was made."""
        turn, points = failure_map.turn, failure_map.points
        failed = map_purities(failure_map.failures, failure_map.coordinates, questions)
        x, y = points.astype(float).round(4).T.tolist()
        return cls(
            turn=turn,
            layer=failure_map.fingerprint.model.layers[failure_map.layer],
            projection=projection,
            rows=[row for row, it in enumerate(rounds) if states_in(it.round, turn) is not None],
            x=x,
            y=y,
            trustworthiness=trustworthiness(failure_map.vectors, points),
            purity=map_purities(failure_map.rounds, points, questions),
            evidence_among_failures=failed["evidence"],
        )
