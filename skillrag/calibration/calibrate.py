"""Calibration: run the model on questions with known answers, then fit a prober and a router."""

from collections.abc import Callable, Sequence

from skillrag.calibration.evidence_probes import TrainedEvidence
from skillrag.calibration.examples import Examples
from skillrag.calibration.plan import QuestionSet, planned_runs, run_planned
from skillrag.calibration.prober import train_prober
from skillrag.calibration.router import hidden_support_cases
from skillrag.calibration.router_choice import Routers, fit_routers
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import Calibration, CalibrationCard, save_calibration
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.tasks import Progress, Report, silent

TRIED_PER_SET = 60
_HIDDEN_PER_SET = 20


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
    if not (runs := list(planned_runs(calibrating, sets, settings, tried, report))):
        raise SkillRagError("Calibration needs questions with answers, and these have none.")
    run_planned(calibrating, runs, report, stopped)
    if stopped():
        return None
    report(Progress("Fitting the prober and the router"))
    calibration = fit_calibration(calibrating, sets, settings, [run.examples for run in runs])
    save_calibration(calibration)
    runtime.reload_calibration()
    return calibration


def fit_calibration(
    runtime: Runtime, sets: Sequence[QuestionSet], settings: Settings, collected: Sequence[Examples]
) -> Calibration:
    prober = train_prober([attempt for each in collected for attempt in each.attempts])
    routers = _routers(runtime, sets, settings, collected, prober.evidence)
    if settings.router == "diagnosis" and not routers.diagnosis:
        raise SkillRagError(
            "The diagnosis router needs five failures for each skill to learn from, and these "
            "questions gave fewer. Add questions, or leave the router to calibration."
        )
    card = CalibrationCard(
        fingerprint=runtime.fingerprint,
        trained_on={each.name: len(each.gradable) for each in sets},
        heads=prober.heads,
        auroc=prober.auroc,
        trained_router=routers.trained,
        router=settings.router or routers.best,
        routing=routers.results,
        diagnosis_router=routers.diagnosis,
        evidence_auroc=prober.evidence.auroc or None,
    )
    return Calibration(card, prober.probes, prober.evidence.probes)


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
