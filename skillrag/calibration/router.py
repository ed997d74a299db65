"""Fitting the `trained` router on what really repaired each failure."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from skillrag.calibration.routing_labels import EXIT, LabelledFailure
from skillrag.corpus.collection import Collection
from skillrag.grading.matching import states
from skillrag.loop.routers import TrainedRouter
from skillrag.loop.signals import signals
from skillrag.loop.skills import SKILLS
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.trace import Question

_FOLDS = 5
_FEWEST_PER_SKILL = 5
_INVERSE_PENALTY = 0.1
# A wrong exit loses an answer, where a needless repair only costs time.
_WRONG_EXITS = 0.02
# A hidden question is kept only if this many hits all lack its answer.
_CHECKED_HITS = 20


@dataclass(frozen=True)
class Case:
    failure: LabelledFailure
    signals: Mapping[str, float]


def hidden_support_cases(
    questions: Sequence[Question], collection: Collection, settings: Settings
) -> Iterator[Case]:
    """More cases for `exit`: questions over the collection without their support."""
    hidden = {passage_id for question in questions for passage_id in question.support}
    rest = (
        [passage for passage in collection.passages if passage.id not in hidden] if hidden else []
    )
    if not rest:
        return
    lacking = Collection.in_memory(collection.name, rest, collection.bm25.version)
    for question in (each for each in questions if each.support and each.answers):
        hits = open_retriever(lacking, settings).search(question.question, _CHECKED_HITS)
        pairs = product((f"{hit.title} {hit.text}" for hit in hits), question.answers)
        if not any(states(text, answer, question.question) for text, answer in pairs):
            seen = signals(question.question, hits[: settings.k], lacking)
            yield Case(LabelledFailure(question.question, lacks_answer=True), seen)


def train_router(cases: Sequence[Case]) -> tuple[TrainedRouter, list[str]] | None:
    """The router, and each case's skill by one that had not seen its question.

    None where some skill has too few cases to learn from.
    """
    counts = Counter(skill for case in cases for skill in case.failure.labels)
    if min(counts[skill] for skill in SKILLS) < _FEWEST_PER_SKILL:
        return None
    questions = [case.failure.question for case in cases]
    by_row: dict[int, TrainedRouter] = {}
    folds = GroupKFold(_FOLDS, shuffle=True, random_state=0).split(questions, groups=questions)
    for train, test in folds:
        by_row |= dict.fromkeys(test.tolist(), _fit([cases[row] for row in train]))
    unseen = [(by_row[row], case) for row, case in enumerate(cases)]
    handicap = _exit_handicap(
        [router.logits(case.signals) for router, case in unseen if not case.failure.lacks_answer]
    )
    held_out = [_handicapped(it, handicap).first_choice(case.signals) for it, case in unseen]
    return _handicapped(_fit(cases), handicap), held_out


def _exit_handicap(answerable: Sequence[Mapping[str, float]]) -> float:
    """How far to lower the logit of `exit`, so that it seldom wins where there is an answer."""
    leads = [
        logits.get(EXIT, -np.inf) - max(it for skill, it in logits.items() if skill != EXIT)
        for logits in answerable
    ]
    return float(np.quantile(np.maximum(leads, 0), 1 - _WRONG_EXITS))


def _handicapped(router: TrainedRouter, handicap: float) -> TrainedRouter:
    biases = zip(router.skills, router.bias, strict=True)
    return replace(router, bias=tuple(it - handicap * (skill == EXIT) for skill, it in biases))


def _fit(cases: Sequence[Case]) -> TrainedRouter:
    # A failure that several skills fixed counts once, shared between them.
    rows = [(case, skill) for case in cases for skill in case.failure.labels]
    inputs = np.array([list(case.signals.values()) for case, _ in rows])
    scaler = StandardScaler().fit(inputs)
    regression = LogisticRegression(C=_INVERSE_PENALTY).fit(
        scaler.transform(inputs),
        [skill for _, skill in rows],
        [1 / len(case.failure.labels) for case, _ in rows],
    )
    learned = regression.classes_.tolist()
    order = [learned.index(skill) for skill in SKILLS if skill in learned]
    return TrainedRouter(
        skills=tuple(learned[index] for index in order),
        signals=tuple(cases[0].signals),
        mean=tuple(scaler.mean_.tolist()),
        scale=tuple(scaler.scale_.tolist()),
        weights=tuple(map(tuple, regression.coef_[order].tolist())),
        bias=tuple(regression.intercept_[order].tolist()),
    )
