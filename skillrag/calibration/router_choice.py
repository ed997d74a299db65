"""Fitting the learned routers, and choosing between them and the paper's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillrag.calibration.attempts import Attempt
from skillrag.calibration.examples import TriedFailure
from skillrag.calibration.router import Case, train_router
from skillrag.calibration.routing_labels import LabelledFailure, routing_results
from skillrag.loop.check import Reading
from skillrag.loop.routers import REREADING_SKILL, RoutingResults, TrainedRouter
from skillrag.loop.signals import evidence_signals
from skillrag.loop.skill import was_misread


@dataclass(frozen=True)
class Routers:
    trained: TrainedRouter
    best: str
    results: RoutingResults | None = None
    diagnosis: TrainedRouter | None = None


def fit_routers(
    failures: Sequence[TriedFailure],
    readings: Mapping[Attempt, Reading],
    hidden_support: Sequence[Case],
    in_use: TrainedRouter,
) -> Routers:
    """`readings` are held out. With too little to learn from, the router in use stays."""
    read = [readings.get(each.attempt) for each in failures]
    labelled = [_labelled(each, reading) for each, reading in zip(failures, read, strict=True)]
    cases = [Case(label, each.signals) for label, each in zip(labelled, failures, strict=True)]
    trained, held_out = train_router([*cases, *hidden_support]) or (
        in_use,
        [in_use.first_choice(case.signals) for case in cases],
    )
    # In the order in which they win a tie: the paper's router needs the least.
    choices = {
        "prompt": [each.prompt_choice for each in failures],
        "trained": held_out[: len(cases)],
    }
    diagnosis = None
    if any(read) and (fitted := train_router(list(map(_with_reading, cases, read)))):
        diagnosis, searching = fitted
        choices["diagnosis"] = [
            REREADING_SKILL if reading and was_misread(reading) else skill
            for reading, skill in zip(read, searching, strict=True)
        ]
    handled = {
        name: sum(map(LabelledFailure.handled_by, labelled, skills))
        for name, skills in choices.items()
    }
    best = max(handled, key=handled.__getitem__)
    return Routers(trained, best, routing_results(labelled, choices), diagnosis)


def _labelled(failure: TriedFailure, reading: Reading | None) -> LabelledFailure:
    return failure.rereading if reading and was_misread(reading) else failure.searching


def _with_reading(case: Case, reading: Reading | None) -> Case:
    read = (
        evidence_signals(reading.evidence, reading.backed)
        if reading
        else evidence_signals(None, None)
    )
    return Case(case.failure, {**case.signals, **read})
