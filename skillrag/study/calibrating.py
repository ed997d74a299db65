"""Calibration: run the model on questions with known answers, then fit a prober and a router."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce

from skillrag import intervals, starter
from skillrag.errors import SkillRagError, one_line
from skillrag.home import STARTER
from skillrag.loop.calibration import Calibration, CalibrationCard, save_calibration
from skillrag.loop.driver import drive
from skillrag.loop.kit import Failure, Kit, Program, with_replies
from skillrag.loop.routers import PromptRouter
from skillrag.loop.runtime import Runtime
from skillrag.loop.solve import solve
from skillrag.model.requests import Reply
from skillrag.progress import Progress, Report, silent
from skillrag.retrieval.collection import Collection
from skillrag.retrieval.store import open_collection
from skillrag.settings import Settings
from skillrag.study.grading import is_right
from skillrag.study.prober_training import Attempt, train_prober
from skillrag.study.replies import StoredReplies
from skillrag.study.router_training import SKILL_FOR_KIND, train_router
from skillrag.trace import Question


@dataclass(frozen=True)
class QuestionSet:
    name: str
    questions: Sequence[Question]
    collection: Collection


@dataclass
class _Gathered:
    attempts: dict[int, list[Attempt]] = field(default_factory=dict)
    prompt_choices: dict[Question, str] = field(default_factory=dict)


def starter_set() -> QuestionSet:
    return QuestionSet(STARTER, starter.questions("train"), open_collection(STARTER))


def calibrate(
    runtime: Runtime,
    sets: Sequence[QuestionSet],
    settings: Settings,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
) -> Calibration | None:
    """None if `stopped` said so first. Generations are stored, so the next call resumes."""
    work = [
        (question, runtime.kit(each.collection, settings))
        for each in sets
        for question in each.questions
        if question.gradable
    ]
    if not work:
        raise SkillRagError("Calibration needs questions with answers, and these have none.")
    routing_set = starter_set()
    fitted = train_router(routing_set.questions, routing_set.collection, settings)
    compared = set() if settings.router else set(fitted.held_out)
    trained_on = len(work)
    if compared.isdisjoint(question for question, _ in work):
        # Only the starter's questions have known kinds: they run just to compare the routers.
        kit = runtime.kit(routing_set.collection, settings)
        work += [(question, kit) for question in fitted.held_out if question in compared]

    gathered, shown = _Gathered(), -1
    programs = [
        (question, _gather(kit, question, number, question in compared, gathered))
        for number, (question, kit) in enumerate(work)
    ]
    events = drive(runtime.model, programs, StoredReplies(runtime.model.info))
    for question, event in events:
        if isinstance(event, Exception) or stopped():
            events.close()
            if isinstance(event, Exception):
                raise SkillRagError(f"Question {question.id} failed: {one_line(event)}") from event
            return None
        if len(gathered.attempts) != shown:
            shown = len(gathered.attempts)
            report(Progress("Calibrating", shown, len(work), "question"))

    report(Progress("Fitting the prober"))
    prober = train_prober(
        [each for number in range(trained_on) for each in gathered.attempts[number]]
    )
    # The routers are compared on the same failures, where there are any.
    judged = list(gathered.prompt_choices or fitted.held_out)
    accuracy = {
        router: intervals.share([picks[q] == SKILL_FOR_KIND[q.kind or ""] for q in judged if picks])
        for router, picks in {"prompt": gathered.prompt_choices, "trained": fitted.held_out}.items()
    }
    scored = {router: estimate.value for router, estimate in accuracy.items() if estimate}
    card = CalibrationCard(
        fingerprint=runtime.fingerprint,
        trained_on={each.name: sum(q.gradable for q in each.questions) for each in sets},
        heads=prober.heads,
        auroc=prober.auroc,
        trained_router=fitted.router,
        router_accuracy=accuracy,
        router=settings.router or max(scored, key=scored.__getitem__),
    )
    calibration = Calibration(card, prober.probes)
    save_calibration(calibration)
    runtime.reload_calibration()
    return calibration


def _gather(
    kit: Kit, question: Question, number: int, route: bool, gathered: _Gathered
) -> Program[None]:
    attempts = []
    for method in ("none", "single"):
        trace, replies = yield from with_replies(solve(kit, question.question, method, question.id))
        reply = reduce(Reply.followed_by, replies)
        right = is_right(trace.answer, question)
        attempts.append(Attempt(question.question, method == "none", right, reply))
    if route and not attempts[-1].right:
        failure = Failure(question.question, trace.rounds)
        routing = yield from PromptRouter().route(failure, kit.collection)
        gathered.prompt_choices[question] = routing.skill
    gathered.attempts[number] = attempts
