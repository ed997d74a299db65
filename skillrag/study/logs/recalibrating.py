"""Fitting the observer's readings to what marks and references say of the same answers."""

from dataclasses import asdict, dataclass

import numpy as np

from skillrag import intervals
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import ended_right
from skillrag.study.logs.assessing import assessed, features, observed_confidence
from skillrag.study.logs.backing import Logistic
from skillrag.study.logs.importing import changing
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study
from skillrag.trace import LOGGED, Estimate

FEWEST = 5
"""Right answers, and wrong ones."""
_NOTE = "observer weights"


@dataclass(frozen=True)
class Recalibration:
    right: int
    wrong: int
    auroc: dict[str, Estimate | None]
    accuracy: dict[str, Estimate | None]
    """Both `before` and `after`, each answer scored by a fit that did not see it."""


def stored_weights(study: Study) -> Logistic | None:
    stored = study.note(_NOTE)
    return Logistic(tuple(stored["slopes"]), stored["bias"]) if stored else None


def recalibrate(study: Study) -> Recalibration:
    """From now on the study's confidences are the fit's. The readings stay as they are."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if not study.is_logged:
        raise SkillRagError(f"The study {study.name!r} was not imported: use calibrate instead.")
    questions = {question.id: question for question in marked_questions_of(study)}
    known = [
        (trace.id, features(trace), observed_confidence(trace.rounds[0]), right)
        for trace in study.traces(LOGGED)
        if trace.rounds[0].backed is not None
        and (right := ended_right(trace, questions[trace.id])) is not None
    ]
    right_ones = sum(row[-1] for row in known)
    if min(right_ones, len(known) - right_ones) < FEWEST:
        raise SkillRagError(
            f"Recalibrating needs {FEWEST} right and {FEWEST} wrong answers that the observer has "
            f"read, and {study.name!r} has {right_ones} and {len(known) - right_ones}: mark more."
        )
    ids, rows, before, labels = map(np.array, zip(*known, strict=True))
    fit = make_pipeline(StandardScaler(), LogisticRegression())
    folds = StratifiedKFold(FEWEST, shuffle=True, random_state=0)
    after = cross_val_predict(fit, rows, labels, cv=folds, method="predict_proba")[:, 1]
    use_weights(study, Logistic.from_fit(*fit.fit(rows, labels)))
    scores = {"before": before, "after": after}
    return Recalibration(
        right_ones,
        len(known) - right_ones,
        {name: intervals.auroc(labels, it, ids) for name, it in scores.items()},
        {name: intervals.share(((it >= 0.5) == labels).tolist()) for name, it in scores.items()},
    )


def use_weights(study: Study, weights: Logistic | None) -> None:
    """None goes back to the observer's own confidences."""
    with changing(study.name):
        observed = (it for it in study.traces(LOGGED, states=True) if it.rounds[0].evidence)
        study.replace(LOGGED, (assessed(trace, weights) for trace in observed))
        study.set_note(_NOTE, asdict(weights) if weights else None)
