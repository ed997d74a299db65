"""Calibration: run the model on questions with known answers, then fit a prober and a router."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from skillrag.calibration.examples import Examples, collect_examples
from skillrag.calibration.prober import train_prober
from skillrag.calibration.router import hidden_support_cases, train_router
from skillrag.calibration.routing_labels import routing_results
from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.errors import SkillRagError, one_line
from skillrag.loop.calibration import Calibration, CalibrationCard, save_calibration
from skillrag.loop.routers import RoutingResults, TrainedRouter
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.batch import run_batch
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Question

TRIED_PER_SET = 60
_HIDDEN_PER_SET = 20


@dataclass(frozen=True)
class QuestionSet:
    name: str
    questions: Sequence[Question]
    collection: Collection

    @property
    def gradable(self) -> list[Question]:
        return [
            question for question in self.questions if question.answers or question.unanswerable
        ]


def starter_set() -> QuestionSet:
    return QuestionSet(STARTER, starter.questions("train"), open_collection(STARTER))


def calibrate(
    runtime: Runtime,
    sets: Sequence[QuestionSet],
    settings: Settings,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
    tried: int | None = None,
) -> Calibration | None:
    """None if `stopped` said so first. Generations are stored, so the next call resumes.

    Every skill is tried on the wrong answers among the first `tried` questions of each set.
    """
    if tried is None:
        # The paper's prober learns from plain attempts alone, and its router learns nothing.
        tried = 0 if settings.router == "prompt" else TRIED_PER_SET
    if tried < 0:
        raise SkillRagError(f"Skills cannot be tried on {tried} questions: give 0 or more.")
    collected = _run(runtime, sets, settings, tried, report, stopped)
    if collected is None:
        return None
    report(Progress("Fitting the prober and the router"))
    prober = train_prober([attempt for each in collected for attempt in each.attempts])
    failures = [each for each in collected if each.case]
    router, routing, better = _routers(runtime, sets, settings, failures)
    card = CalibrationCard(
        fingerprint=runtime.fingerprint,
        trained_on={each.name: len(each.gradable) for each in sets},
        heads=prober.heads,
        auroc=prober.auroc,
        trained_router=router,
        router=settings.router or better,
        routing=routing,
    )
    calibration = Calibration(card, prober.probes)
    save_calibration(calibration)
    runtime.reload_calibration()
    return calibration


def _run(
    runtime: Runtime,
    sets: Sequence[QuestionSet],
    settings: Settings,
    tried: int,
    report: Report,
    stopped: Callable[[], bool],
) -> list[Examples] | None:
    collected, programs = [], []
    for each in sets:
        pipeline = runtime.pipeline(each.collection, settings, report)
        # The starter is small, and the only set that is known to need every skill.
        first = len(each.questions) if tried and each.collection.name == STARTER else tried
        for number, question in enumerate(each.gradable):
            collected.append(Examples(question))
            programs.append((question, collect_examples(pipeline, collected[-1], number < first)))
    if not collected:
        raise SkillRagError("Calibration needs questions with answers, and these have none.")

    def show(ended: int) -> None:
        report(Progress("Calibrating", ended, len(collected), "question"))

    with closing(run_batch(runtime.model, programs, stopped, show)) as events:
        for question, event in events:
            if isinstance(event, Exception):
                raise SkillRagError(f"Question {question.id} failed: {one_line(event)}") from event
    return None if stopped() else collected


def _routers(
    runtime: Runtime, sets: Sequence[QuestionSet], settings: Settings, failures: list[Examples]
) -> tuple[TrainedRouter, RoutingResults | None, str]:
    """The trained router, both routers' held-out results, and the name of the better."""
    cases = [each.case for each in failures if each.case]
    if not cases:
        return runtime.trained_router, None, runtime.default_router
    hidden = [
        case
        for each in sets
        for case in hidden_support_cases(
            each.gradable[-_HIDDEN_PER_SET:], each.collection, settings
        )
    ]
    # With too little to learn from, the router in use stays, and is measured as it is.
    router, held_out = train_router([*cases, *hidden]) or (
        runtime.trained_router,
        [runtime.trained_router.first_choice(case.signals) for case in cases],
    )
    labelled = [case.failure for case in cases]
    choices = {
        "trained": held_out[: len(cases)],
        "prompt": [each.prompt_choice for each in failures],
    }
    handled = {
        name: sum(
            failure.handled_by(skill) for failure, skill in zip(labelled, skills, strict=True)
        )
        for name, skills in choices.items()
    }
    return router, routing_results(labelled, choices), max(handled, key=handled.__getitem__)
