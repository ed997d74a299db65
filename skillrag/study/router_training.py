"""Fitting the `trained` router on questions whose kind of failure is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skillrag.loop.routers import TrainedRouter
from skillrag.loop.signals import signals
from skillrag.loop.skills import SKILLS
from skillrag.retrieval.collection import Collection
from skillrag.settings import Settings
from skillrag.trace import Question

SKILL_FOR_KIND = {skill.kind: skill.name for skill in SKILLS.values()}


@dataclass(frozen=True)
class FittedRouter:
    router: TrainedRouter
    held_out: dict[Question, str]
    """The choice for each question, by a router that had not seen it."""


def train_router(
    questions: Sequence[Question], collection: Collection, settings: Settings
) -> FittedRouter:
    labels = {each: SKILL_FOR_KIND[each.kind] for each in questions if each.kind in SKILL_FOR_KIND}
    seen = [
        signals(text, collection.search(text, settings.k, settings), collection)
        for text in (each.question for each in labels)
    ]
    inputs, targets = np.array([list(row.values()) for row in seen]), list(labels.values())
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.5, class_weight="balanced"))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(model, inputs, targets, cv=folds).tolist()
    scaler, regression = model.fit(inputs, targets)
    order = [list(regression.classes_).index(name) for name in SKILLS if name in targets]
    router = TrainedRouter(
        skills=tuple(regression.classes_[order].tolist()),
        signals=tuple(seen[0]),
        mean=tuple(scaler.mean_.tolist()),
        scale=tuple(scaler.scale_.tolist()),
        weights=tuple(map(tuple, regression.coef_[order].tolist())),
        bias=tuple(regression.intercept_[order].tolist()),
    )
    return FittedRouter(router, dict(zip(labels, held_out, strict=True)))
