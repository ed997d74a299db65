"""Can a linear classifier tell failure states apart? Measured on the states, never on a picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import scale

from skillrag import intervals
from skillrag.analysis.maps.projection import default_layer, layer_vectors
from skillrag.analysis.separability.classifier import held_out_predictions
from skillrag.analysis.separability.silhouette import silhouette
from skillrag.trace import Estimate, States

FEWEST_PER_CLASS = 5
SIGNIFICANCE = 0.05
_FOLDS = 5
_PERMUTATIONS = 999


@dataclass(frozen=True)
class Sample:
    states: States
    label: str
    question: str
    round: int
    prompt_length: int
    source: str


@dataclass(frozen=True)
class LayerScore:
    layer: int
    score: Estimate
    shuffled: Estimate
    """The mean over shuffled labels, and the range that holds 95% of them."""
    margin: Estimate
    """The score less the better control's, on the same resampled questions."""
    p: float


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
    margin: float | None = None
    silhouette: float | None = None
    p: float | None = None
    holds: bool | None = None
    """Whether the states beat shuffled labels and both controls."""
    intervals: dict[str, Estimate] = field(default_factory=dict)
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    """States by true class, then by predicted class."""
    layers: tuple[LayerScore, ...] = ()


def separability(samples: Sequence[Sample], layers: Sequence[int]) -> Separability:
    """`layers` are the model's numbers for the layers that each sample's states come from."""
    classes = Counter(label for label, _ in {(each.label, each.question) for each in samples})
    sizes = dict(sorted(classes.items()))
    small = [label for label, size in sizes.items() if size < FEWEST_PER_CLASS]
    if len(sizes) - len(small) < 2:
        return Separability(sizes, f"Needs two classes of at least {FEWEST_PER_CLASS} questions.")
    kept = [each for each in samples if each.label not in small]
    states, test = np.array([each.states for each in kept]), _Test(kept)

    words = TfidfVectorizer(token_pattern=r"\w+|\S", max_features=5000, dtype=np.float32)
    controls = {
        "text_only": test.control(words.fit_transform(test.questions).toarray()),
        "circumstances_only": test.control(_circumstances(kept)),
    }
    best_control = np.max(list(controls.values()), axis=0)
    scores, guesses = [], []
    for position, layer in enumerate(layers):
        vectors = scale(layer_vectors(states, position).astype(float)).astype(np.float32)
        predicted = held_out_predictions(vectors, test.labellings, test.folds)
        scores.append(test.against_controls(layer, predicted, best_control))
        guesses.append(predicted[0])

    position = default_layer(len(layers))
    chosen, names = scores[position], test.names.tolist()
    estimates = {"score": chosen.score, "shuffled": chosen.shuffled, "margin": chosen.margin}
    estimates |= {name: test.estimate(accuracies) for name, accuracies in controls.items()}
    if width := silhouette(layer_vectors(states), test.labels, test.questions):
        estimates["silhouette"] = width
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
        **{name: estimate.value for name, estimate in estimates.items()},
    )


class _Test:
    """The folds, shuffles and resamples that the states and the controls all face."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.names, self.labels = np.unique([each.label for each in samples], return_inverse=True)
        self.questions = np.array([each.question for each in samples])
        groups = np.unique(self.questions, return_inverse=True)[1]
        self.folds = list(
            GroupKFold(_FOLDS, shuffle=True, random_state=0).split(self.labels, groups=groups)
        )
        self.labellings = np.vstack([self.labels, _shuffled(self.labels, groups)]).astype(np.int8)
        """The true labels, then the shuffled ones."""
        self._counts = np.vstack([np.ones(len(groups)), intervals.resampled_counts(groups)])
        self._n = int(groups.max()) + 1

    def control(self, inputs: np.ndarray) -> np.ndarray:
        return self._accuracies(held_out_predictions(inputs, self.labellings[:1], self.folds)[0])

    def against_controls(self, layer: int, predicted: np.ndarray, best: np.ndarray) -> LayerScore:
        hits, members = predicted == self.labellings, self.labellings
        recalls = [
            (hits & (members == one)).sum(1) / (self.labels == one).sum()
            for one in range(len(self.names))
        ]
        true, *chance = np.mean(recalls, axis=0)
        accuracies = self._accuracies(predicted[0])
        return LayerScore(
            layer,
            score=self.estimate(accuracies),
            shuffled=intervals.percentile_interval(np.mean(chance), chance, self._n),
            margin=self.estimate(accuracies - best),
            p=(1 + int(np.sum(np.array(chance) >= true - 1e-12))) / (1 + len(chance)),
        )

    def estimate(self, accuracies: np.ndarray) -> Estimate:
        return intervals.percentile_interval(accuracies[0], accuracies[1:], self._n)

    def _accuracies(self, predicted: np.ndarray) -> np.ndarray:
        """Balanced accuracy on the questions as they are, then on each resample of them."""
        members = np.eye(len(self.names))[self.labels]
        hits = members * (predicted == self.labels)[:, None]
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nanmean((self._counts @ hits) / (self._counts @ members), axis=1))


def _circumstances(samples: Sequence[Sample]) -> np.ndarray:
    # Rounds are categories: `exit` may be likeliest in the middle one.
    rounds, sources = sorted({s.round for s in samples}), sorted({s.source for s in samples})
    rows = [
        [s.prompt_length, *(s.round == n for n in rounds), *(s.source == it for it in sources)]
        for s in samples
    ]
    return np.asarray(scale(np.array(rows, dtype=float)))


def _shuffled(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Questions with as many rows swap their labels whole, since rows are not independent."""
    by_size: dict[int, list[np.ndarray]] = {}
    for group in range(groups.max() + 1):
        rows = np.flatnonzero(groups == group)
        by_size.setdefault(len(rows), []).append(rows)
    random, shuffled = np.random.default_rng(0), np.empty((_PERMUTATIONS, len(labels)), np.int8)
    for alike in map(np.array, by_size.values()):
        for labelling in shuffled:
            labelling[alike] = labels[alike[random.permutation(len(alike))]]
    return shuffled
