"""Fitting a prober, and measuring it on questions it was not fitted on."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from skillrag import intervals
from skillrag.calibration.attempts import FOLDS, Attempt, Folds, Stage, folds_of
from skillrag.calibration.evidence_probes import TrainedEvidence, train_evidence_probes
from skillrag.errors import SkillRagError
from skillrag.loop.gates import STATE_INPUTS, Head, LayerProbes, head_inputs
from skillrag.loop.states import Floats, unit_scale
from skillrag.trace import Estimate

_HIDDEN_UNITS = 16
# With thousands of inputs and hundreds of examples, the penalty has to be heavy.
_PENALTY_PER_INPUT = 0.05
# What passing a wrong answer costs, where turning down a right one costs 1. Before retrieval a
# rejection only costs a search; after it, a rejection may end in giving up.
_WRONG_PASS_COST = {("before",): 4.0, ("after", "after_skills"): 1.5}


@dataclass(frozen=True)
class TrainedProber:
    probes: LayerProbes
    heads: dict[str, Head]
    auroc: dict[str, dict[str, Estimate | None]]
    evidence: TrainedEvidence


def train_prober(attempts: Sequence[Attempt]) -> TrainedProber:
    _check_enough(attempts)
    states = np.stack([attempt.reply.states for attempt in attempts])
    right = np.array([attempt.right for attempt in attempts])
    stages = np.array([attempt.stage for attempt in attempts])
    questions = np.array([attempt.question for attempt in attempts])
    folds = folds_of(attempts)
    evidence = train_evidence_probes(attempts, folds)

    by_layer = np.zeros(states.shape[:2])
    for train, test in folds:
        by_layer[test] = _fit_probes(states[train], right[train]).probabilities(states[test])
    # The heads learn from held-out outputs, which is what the probes give on new questions.
    inputs = np.array(
        [
            head_inputs(layers, it.reply.logprobs, it.closed_book, evidence.held_out.get(it))
            for layers, it in zip(by_layer, attempts, strict=True)
        ]
    )
    heads, held_out = {}, {"logprob": np.array([np.mean(a.reply.logprobs) for a in attempts])}
    for form, used in {"full": inputs.shape[1], "states": STATE_INPUTS}.items():
        heads[form], held_out[form] = _fit_head(inputs, used, right, stages, folds)
    auroc = {
        gate: {
            form: intervals.auroc(right[rows], scores[rows], questions[rows])
            for form, scores in held_out.items()
        }
        for gate in get_args(Stage)
        if (rows := stages == gate).any()
    }
    return TrainedProber(_fit_probes(states, right), heads, auroc, evidence)


def _check_enough(attempts: Sequence[Attempt]) -> None:
    right, wrong = (len({a.question for a in attempts if a.right is it}) for it in (True, False))
    if min(right, wrong) < FOLDS:
        raise SkillRagError(
            f"A prober needs at least {FOLDS} questions answered right and {FOLDS} answered "
            f"wrong; there are {right} and {wrong}. Calibrate on more questions."
        )


def _fit_probes(states: Floats, right: np.ndarray) -> LayerProbes:
    scaled = unit_scale(states.astype(np.float32))
    mean, scale = scaled.mean(0), scaled.std(0) + 1e-6
    networks, penalty = [], _PENALTY_PER_INPUT * states.shape[-1]
    for inputs in ((scaled - mean) / scale).transpose(1, 0, 2):
        network = MLPClassifier(
            (_HIDDEN_UNITS,), alpha=penalty, solver="lbfgs", max_iter=60, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            networks.append(network.fit(inputs, right, compute_sample_weight("balanced", right)))
    return LayerProbes(
        mean=mean,
        scale=scale,
        hidden_weight=np.stack([network.coefs_[0] for network in networks]),
        hidden_bias=np.stack([network.intercepts_[0] for network in networks]),
        output_weight=np.stack([network.coefs_[1][:, 0] for network in networks]),
        output_bias=np.array([network.intercepts_[1][0] for network in networks]),
    )


def _fit_head(
    inputs: Floats, used: int, right: np.ndarray, stages: np.ndarray, folds: Folds
) -> tuple[Head, Floats]:
    """The head on the first `used` inputs, and its held-out probabilities."""
    model = make_pipeline(StandardScaler(), LogisticRegression())
    held_out = cross_val_predict(model, inputs[:, :used], right, cv=folds, method="predict_proba")
    scaler, regression = model.fit(inputs[:, :used], right)
    weights = regression.coef_[0] / scaler.scale_
    before, after = (
        _cheapest_threshold(held_out[rows, 1], right[rows], cost)
        for gated, cost in _WRONG_PASS_COST.items()
        for rows in [np.isin(stages, gated)]
    )
    padded = (*weights.tolist(), *[0.0] * (inputs.shape[1] - used))
    bias = float(regression.intercept_[0] - weights @ scaler.mean_)
    return Head(padded, bias, before, after), held_out[:, 1]


def _cheapest_threshold(confidence: Floats, right: np.ndarray, wrong_pass_cost: float) -> float:
    candidates = np.arange(5, 100, 5) / 100
    passed = confidence >= candidates[:, None]
    costs = wrong_pass_cost * (passed & ~right).sum(1) + (~passed & right).sum(1)
    cheapest = candidates[costs == costs.min()]
    return float(cheapest[len(cheapest) // 2])
