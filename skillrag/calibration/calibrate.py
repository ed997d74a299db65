"""Calibration: run the model on questions with known answers, then fit a prober and a router."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from statistics import median

from skillrag.calibration.evidence_probes import TrainedEvidence
from skillrag.calibration.examples import Examples, collect_examples
from skillrag.calibration.prober import train_prober
from skillrag.calibration.router import hidden_support_cases
from skillrag.calibration.router_choice import Routers, fit_routers
from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.errors import SkillRagError, one_line
from skillrag.loop.calibration import Calibration, CalibrationCard, save_calibration
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.batch import run_batch
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Question

TRIED_PER_SET = 60
_HIDDEN_PER_SET = 20
_LONGEST_SHORT_ANSWER = 4
"""In words."""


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
    # The probes learn from the local model's own attempts, which cost nobody's credit.
    calibrating = runtime.with_writer(None).for_calibration(settings)
    collected = _run(calibrating, sets, settings, tried, report, stopped)
    if collected is None:
        return None
    report(Progress("Fitting the prober and the router"))
    prober = train_prober([attempt for each in collected for attempt in each.attempts])
    routers = _routers(calibrating, sets, settings, collected, prober.evidence)
    if settings.router == "diagnosis" and not routers.diagnosis:
        raise SkillRagError(
            "The diagnosis router needs five failures for each skill to learn from, and these "
            "questions gave fewer. Add questions, or leave the router to calibration."
        )
    card = CalibrationCard(
        fingerprint=calibrating.fingerprint,
        trained_on={each.name: len(each.gradable) for each in sets},
        heads=prober.heads,
        auroc=prober.auroc,
        trained_router=routers.trained,
        router=settings.router or routers.best,
        routing=routers.results,
        diagnosis_router=routers.diagnosis,
        evidence_auroc=prober.evidence.auroc or None,
    )
    calibration = Calibration(card, prober.probes, prober.evidence.probes)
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
    # No router runs here, and the one that was asked for may not exist yet.
    unrouted = replace(settings, router="prompt")
    runs = [(each, styled) for each in sets for styled in _styles(each, runtime, unrouted)]
    for each, styled in runs:
        pipeline = runtime.pipeline(each.collection, styled, report)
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


def _styles(questions: QuestionSet, runtime: Runtime, settings: Settings) -> list[Settings]:
    """A set whose references are sentences is answered in full as well."""
    lengths = [len(it.answers[0].split()) for it in questions.gradable if it.answers]
    if runtime.prompts.full_answer and lengths and median(lengths) > _LONGEST_SHORT_ANSWER:
        return list(dict.fromkeys([settings, replace(settings, answers="full")]))
    return [settings]


def _routers(
    runtime: Runtime,
    sets: Sequence[QuestionSet],
    settings: Settings,
    collected: Sequence[Examples],
    evidence: TrainedEvidence,
) -> Routers:
    if not (failures := [each.failure for each in collected if each.failure]):
        # The router that read the old probes cannot be kept with new ones.
        kept = "trained" if runtime.default_router == "diagnosis" else runtime.default_router
        return Routers(runtime.trained_router, kept)
    hidden = [
        case
        for each in sets
        for case in hidden_support_cases(
            each.gradable[-_HIDDEN_PER_SET:], each.collection, settings
        )
    ]
    return fit_routers(failures, evidence.held_out, hidden, runtime.trained_router)
