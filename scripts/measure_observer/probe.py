"""Trains the probe for "do the passages answer the question?" on the train split."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scripts.measure_observer.readings import Result
from skillrag import intervals
from skillrag.loop.states import unit_scale
from skillrag.study.logs.backing import Logistic, log_odds
from skillrag.study.logs.sufficiency import SufficiencyProbe
from skillrag.trace import Estimate, Fingerprint, Round

# There are ten times as many numbers in a state as there are cases.
_INVERSE_PENALTY = 0.003
# The probe learns from one data set, so the model's own Yes or No keeps a share of the log-odds.
_YES_SHARE = 0.5


def trained(
    fingerprint: Fingerprint, read: Sequence[tuple[Result, Round]]
) -> tuple[SufficiencyProbe, dict[str, Estimate | None]]:
    """Also gives the cross-validated AUROCs by which the layer was chosen."""
    labels = [result.label for result, _ in read]
    states = unit_scale(np.array([round_.states for _, round_ in read]))
    yes = np.array([log_odds(result.yes or 0) for result, _ in read])
    model = make_pipeline(StandardScaler(), LogisticRegression(C=_INVERSE_PENALTY))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def auroc(scores: np.ndarray) -> Estimate | None:
        return intervals.auroc(labels, scores, range(len(labels)))

    held_out = [
        cross_val_predict(model, it, labels, cv=folds, method="decision_function")
        for it in states.swapaxes(0, 1)
    ]
    by_layer = list(map(auroc, held_out))
    layer = int(np.argmax([it.value if it else 0 for it in by_layer]))
    fit = Logistic.from_fit(*model.fit(states[:, layer], labels))
    share = 1 - _YES_SHARE
    slopes = (_YES_SHARE, *(round(share * it, 5) for it in fit.slopes))
    figures = {
        "Yes or No": auroc(yes),
        **{f"layer {n}": it for n, it in zip(fingerprint.model.layers, by_layer, strict=True)},
        "the best layer with Yes or No": auroc(share * held_out[layer] + _YES_SHARE * yes),
    }
    return SufficiencyProbe(fingerprint, layer, Logistic(slopes, share * fit.bias)), figures
