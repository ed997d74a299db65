"""A run's latest failure beside the recorded ones most like it, and what fixed those."""

from collections.abc import Sequence
from functools import lru_cache

from skillrag.analysis.fixability import study_fixes
from skillrag.analysis.maps.similar_failures import FixPrediction, SimilarFailures
from skillrag.study.marks import marks_version
from skillrag.trace import Round
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.recordings import Recording


def similar_failures_in(recording: Recording) -> SimilarFailures | None:
    return _measured(recording, marks_version(recording.collection))[0]


def similar_failures_html(recording: Recording, question: str, rounds: Sequence[Round]) -> str:
    """Empty until a round has failed. The rounds must be of the model that made the map."""
    similar, prediction = _measured(recording, marks_version(recording.collection))
    for index in reversed(range(len(rounds))):
        if similar and (nearest := similar.nearest(rounds[index], question)):
            return render(
                "similar_failures",
                number=index + 1,
                nearest=[(each.trace.question, similar.fixed_by(each)) for each in nearest],
                votes=similar.votes(nearest),
                prediction=prediction,
            )
    return ""


@lru_cache(maxsize=4)
def _measured(
    recording: Recording, marks: int
) -> tuple[SimilarFailures | None, FixPrediction | None]:
    if recording.map is None:
        return None, None
    similar = SimilarFailures(recording.map, study_fixes(recording.study))
    return similar, similar.prediction(recording.questions)
