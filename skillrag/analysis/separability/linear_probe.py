"""Can a linear classifier tell failure states apart? Measured on the states, never on a picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.preprocessing import scale

from skillrag.analysis.maps.projection import Turn, default_layer, layer_vectors
from skillrag.analysis.separability.classifier import held_out_predictions
from skillrag.analysis.separability.controls import Sample, control_inputs
from skillrag.analysis.separability.cross_validation import CrossValidation, LayerScore
from skillrag.analysis.separability.silhouette import silhouette
from skillrag.trace import Estimate

FEWEST_PER_CLASS = 5
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Separability:
    """Cross-validated balanced accuracies; None where there was too little to measure.

    The plain figures are those of the default layer, and `layers` has them all.
    """

    classes: dict[str, int]
    """Questions per class, those too small to be scored included."""
    note: str = ""
    n: int = 0
    """The states that were scored."""
    layer: int | None = None
    score: float | None = None
    shuffled: float | None = None
    text_only: float | None = None
    circumstances_only: float | None = None
    """From round number, prompt length and source alone."""
    overlap_only: float | None = None
    reply_only: float | None = None
    together: float | None = None
    """From the inputs of all the other controls at once."""
    margin: float | None = None
    silhouette: float | None = None
    p: float | None = None
    holds: bool | None = None
    """Whether the states beat shuffled labels and every control."""
    intervals: dict[str, Estimate] = field(default_factory=dict)
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    """States by true class, then by predicted class."""
    layers: tuple[LayerScore, ...] = ()
    turn: Turn = "attempt"
    router_reading_states: str | None = None
    """The router that chose these labels from hidden states, so that they prove nothing."""


def separability(
    samples: Sequence[Sample],
    layers: Sequence[int],
    controls: Sequence[str] = ("text_only", "circumstances_only"),
    turn: Turn = "attempt",
    paired: bool = False,
) -> Separability:
    """`layers` are the model's numbers for the layers that each sample's states come from."""
    classes = Counter(label for label, _ in {(each.label, each.question) for each in samples})
    sizes = dict(sorted(classes.items()))
    small = [label for label, size in sizes.items() if size < FEWEST_PER_CLASS]
    if len(sizes) - len(small) < 2:
        note = f"It needs at least two kinds, with {FEWEST_PER_CLASS} questions of each."
        return Separability(sizes, note, turn=turn)
    kept = [each for each in samples if each.label not in small]
    states, test = np.array([each.states for each in kept]), CrossValidation(kept, paired)

    rivals = {name: test.control(its) for name, its in control_inputs(kept, controls).items()}
    best_control = np.max(list(rivals.values()), axis=0)
    scores, guesses = [], []
    for position, layer in enumerate(layers):
        vectors = scale(layer_vectors(states, position).astype(float)).astype(np.float32)
        predicted = held_out_predictions(vectors, test.labellings, test.folds, paired)
        scores.append(test.against_controls(layer, predicted, best_control))
        guesses.append(predicted[0])

    position = default_layer(len(layers))
    chosen, names = scores[position], test.names.tolist()
    estimates = {"score": chosen.score, "shuffled": chosen.shuffled, "margin": chosen.margin}
    estimates |= {name: test.estimate(accuracies) for name, accuracies in rivals.items()}
    if width := silhouette(layer_vectors(states, position), test.labels, test.questions):
        estimates["silhouette"] = width
    values: dict[str, Any] = {name: estimate.value for name, estimate in estimates.items()}
    confusion = confusion_matrix(test.labels, guesses[position]).tolist()
    return Separability(
        classes=sizes,
        note=f"Too few questions to score: {', '.join(small)}." if small else "",
        n=len(kept),
        layer=chosen.layer,
        p=chosen.p,
        holds=chosen.p < SIGNIFICANCE and chosen.margin.low > 0,
        intervals=estimates,
        confusion={it: dict(zip(names, confusion[n], strict=True)) for n, it in enumerate(names)},
        layers=tuple(scores),
        turn=turn,
        **values,
    )
