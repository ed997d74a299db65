"""The planted experiment as a study: each question with none, part and all of its support."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from skillrag.calibration.planted import attempt_with, planted_evidence
from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError, one_line
from skillrag.loop.check import check
from skillrag.loop.events import Finished
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program
from skillrag.loop.prompts import v2
from skillrag.loop.runtime import Runtime
from skillrag.loop.solve import finish
from skillrag.settings import Settings, checked_question
from skillrag.storage.home import holding
from skillrag.study.batch import run_batch
from skillrag.study.running import check_new_name, setup_of
from skillrag.study.store import Study, study_path
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import EvidenceState, Note, Passage, Question, Round

PLANTED = "planted"
"""The run. A question has one trace, whose rounds are independent attempts, one a condition."""
CONDITIONS: dict[EvidenceState, str] = {
    "none": "none of the support",
    "partial": "part of the support",
    "enough": "all of the support",
}
_NOTE = "Planted evidence"


def condition_of(round_: Round) -> EvidenceState:
    """As it was planted, whatever has been marked as support since."""
    return next(state for state, text in CONDITIONS.items() if Note(_NOTE, text) in round_.steps)


def check_has_support(questions: Sequence[Question]) -> None:
    if not any(question.support for question in questions):
        raise SkillRagError(
            "No question names its support, so there is nothing to plant: give each a `support` "
            "list, with the ids of the passages that hold its answer."
        )


def run_planted_study(
    runtime: Runtime,
    name: str,
    questions: Sequence[Question],
    collection: Collection,
    settings: Settings,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
) -> Study:
    """The study holds only the questions that can be planted. The same call resumes it."""
    check_new_name(name)
    path = study_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    study = Study(name, path)
    with holding(path.with_suffix(".lock"), f"The study {name!r} is running in another process."):
        if path.exists():
            if any(run != PLANTED for _, run in study.finished()):
                raise SkillRagError(
                    f"The study {name!r} is not a planted one: choose another name."
                )
            runtime = runtime.with_prompts(study.setup.answer_prompt, study.setup.skill_prompts)
            collection = study.setup.as_searched(collection)
        runtime = runtime.for_settings(settings)
        pipeline = runtime.pipeline(collection, settings, report)
        planted = _plant(questions, pipeline, report)
        study.begin(setup_of(runtime, pipeline), list(planted))
        study.clear_errors()
        finished = {question_id for question_id, _ in study.finished()}
        programs = [
            (question, _attempts(pipeline, question, conditions))
            for question, conditions in planted.items()
            if question.id not in finished
        ]

        def show(ended: int) -> None:
            done = len(planted) - len(programs) + ended
            report(Progress(f"Study {name}", done, len(planted), "question"))

        with closing(run_batch(runtime.model, programs, stopped, show)) as events:
            for question, event in events:
                if isinstance(event, Finished):
                    study.add(PLANTED, event.trace)
                elif isinstance(event, Exception):
                    study.add_error(question.id, one_line(event))
    return study


def _plant(
    questions: Sequence[Question], pipeline: Pipeline, report: Report
) -> dict[Question, dict[EvidenceState, tuple[Passage, ...]]]:
    planted = {}
    for done, question in enumerate(questions):
        report(Progress("Choosing passages", done, len(questions), "question"))
        if conditions := planted_evidence(question, pipeline):
            planted[question] = conditions
    if not planted:
        raise SkillRagError(
            f"No question can be planted in {pipeline.collection.name!r}. Each needs its support "
            f"there, and at least {pipeline.settings.k} other hits that do not give its answer."
        )
    return planted


def _attempts(
    pipeline: Pipeline, question: Question, conditions: Mapping[EvidenceState, Sequence[Passage]]
) -> Program[None]:
    text, rounds = checked_question(question.question), []
    for state in filter(conditions.__contains__, CONDITIONS):
        round_ = yield from attempt_with(pipeline, text, conditions[state])
        if round_.check_states is None:
            asked = pipeline.prompts.check or v2.PROMPTS.check
            assert asked
            reply = yield from check(round_.prompt, round_.text, asked)
            round_ = replace(round_, check_states=reply.states, cost=round_.cost + reply.cost)
        rounds.append(replace(round_, steps=(Note(_NOTE, CONDITIONS[state]), *round_.steps)))
    yield from finish(pipeline, text, "single", question.id, rounds)
