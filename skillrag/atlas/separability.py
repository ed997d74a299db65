"""Can a linear classifier tell failure states apart? Measured on the states, never on a picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import scale

from skillrag import intervals

FEWEST_PER_CLASS = 5
_FOLDS = 5
_PERMUTATIONS = 199
_COMPONENTS = 128


@dataclass(frozen=True)
class Sample:
    state: np.ndarray
    label: str
    question: str
    round: int
    prompt_length: int
    source: str


@dataclass(frozen=True)
class Separability:
    """Cross-validated balanced accuracies; None where there was too little to measure."""

    classes: dict[str, int]
    """Questions per class, those too small to be scored included."""
    note: str = ""
    n: int = 0
    score: float | None = None
    low: float | None = None
    high: float | None = None
    shuffled: float | None = None
    text_only: float | None = None
    circumstances_only: float | None = None
    """From round number, prompt length and source alone."""
    p: float | None = None


def separability(samples: Sequence[Sample]) -> Separability:
    classes = Counter(label for label, _ in {(each.label, each.question) for each in samples})
    sizes = dict(sorted(classes.items()))
    small = [label for label, size in sizes.items() if size < FEWEST_PER_CLASS]
    if len(sizes) - len(small) < 2:
        return Separability(sizes, f"Needs two classes of at least {FEWEST_PER_CLASS} questions.")
    kept = [each for each in samples if each.label not in small]
    _, labels = np.unique([each.label for each in kept], return_inverse=True)
    questions = np.array([each.question for each in kept])
    folds = list(GroupKFold(_FOLDS, shuffle=True, random_state=0).split(labels, groups=questions))

    def accuracy(inputs: np.ndarray, targets: np.ndarray = labels) -> float:
        return _balanced_accuracy(targets, _predictions(inputs, targets, folds))

    states = _compact(scale(np.array([each.state for each in kept], dtype=float)))
    predicted = _predictions(states, labels, folds)
    score = _balanced_accuracy(labels, predicted)
    resampled = [
        _balanced_accuracy(labels[rows], predicted[rows])
        for rows in intervals.resampled_rows(questions)
    ]
    estimate = intervals.percentile_interval(score, resampled, len(kept))
    random = np.random.default_rng(0)
    null = [accuracy(states, _shuffled(labels, questions, random)) for _ in range(_PERMUTATIONS)]
    words = TfidfVectorizer(token_pattern=r"\w+|\S", max_features=5000).fit_transform(questions)
    return Separability(
        classes=sizes,
        note=f"Too few questions to score: {', '.join(small)}." if small else "",
        n=len(kept),
        score=score,
        low=estimate.low,
        high=estimate.high,
        shuffled=float(np.mean(null)),
        text_only=accuracy(_compact(words.toarray())),
        circumstances_only=accuracy(_compact(_circumstances(kept))),
        p=(1 + sum(chance >= score for chance in null)) / (1 + _PERMUTATIONS),
    )


def _compact(inputs: np.ndarray) -> np.ndarray:
    """Principal components with a total variance of one, so one penalty suits every input."""
    if not inputs.std(0).any():
        return np.zeros((len(inputs), 1))
    components = PCA(min(_COMPONENTS, *inputs.shape), random_state=0).fit_transform(inputs)
    return np.asarray(components / np.sqrt(components.var(0).sum()))


def _circumstances(samples: Sequence[Sample]) -> np.ndarray:
    sources = sorted({each.source for each in samples})
    rows = [[s.round, s.prompt_length, *(s.source == name for name in sources)] for s in samples]
    return np.asarray(scale(np.array(rows, dtype=float)))


def _predictions(
    inputs: np.ndarray, labels: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    predicted = np.empty_like(labels)
    for train, test in folds:
        classifier = RidgeClassifier(class_weight="balanced").fit(inputs[train], labels[train])
        predicted[test] = classifier.predict(inputs[test])
    return predicted


def _balanced_accuracy(labels: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean([(predicted[labels == one] == one).mean() for one in np.unique(labels)]))


def _shuffled(labels: np.ndarray, questions: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Questions with as many rows swap their labels whole, since rows are not independent."""
    by_size: dict[int, list[np.ndarray]] = {}
    for question in np.unique(questions):
        rows = np.flatnonzero(questions == question)
        by_size.setdefault(len(rows), []).append(rows)
    shuffled = labels.copy()
    for alike in map(np.array, by_size.values()):
        shuffled[alike] = labels[random.permutation(alike)]
    return shuffled
