"""Running a study. Whatever stops it, the same call carries on."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from skillrag.corpus.collection import Collection
from skillrag.errors import ExternalError, SkillRagError, one_line
from skillrag.loop.calibration import card_digest
from skillrag.loop.events import Finished
from skillrag.loop.methods import METHODS
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program
from skillrag.loop.routers import PromptRouter, Router
from skillrag.loop.runtime import Runtime
from skillrag.loop.solve import solve
from skillrag.model.choice import SMOLLM2, SMOLLM3
from skillrag.model.requests import LanguageModel
from skillrag.settings import Settings, check_choice, checked_question
from skillrag.storage.home import STARTER, holding
from skillrag.study.batch import run_batch
from skillrag.study.forced_skills import FORCED_RUNS, ForcedRouter
from skillrag.study.panel_runs import (
    INVENTED_NOTE,
    PANELS,
    free_pipeline,
    hard_questions,
    invent_skills,
    invented_pipeline,
)
from skillrag.study.router_choices import CHOICES_NOTE, asking_routers
from skillrag.study.setup import Setup
from skillrag.study.store import Study, study_path
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Question

# By then the user's server is down, and every further question would wait out its retries.
_MOST_FAILED_IN_A_ROW = 5


def check_new_name(name: str) -> None:
    if name == STARTER:
        raise SkillRagError(f"The study {STARTER!r} is built in: choose another name.")
    study_path(name)


def begun_without_gemma(name: str) -> Setup | None:
    """The study's setup, if its model is a default of machines that cannot run Gemma2.

    Such a study goes on with that model, which needs no GPU, whatever the default is now.
    """
    setup = Study.open(name).setup if study_path(name).exists() else None
    return setup if setup and setup.model in (SMOLLM2, SMOLLM3) else None


def run_study(
    runtime: Runtime,
    name: str,
    questions: Sequence[Question],
    collection: Collection,
    methods: Sequence[str],
    settings: Settings,
    try_skills: bool = False,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
    panels: bool = False,
    other_routers: bool = True,
) -> Study:
    """With `try_skills`, the `other_routers` are also asked what they would have chosen."""
    check_new_name(name)
    for method in methods:
        check_choice("method", method, METHODS)
    wanted = {*methods, *((PANELS["A"], PANELS["C"]) if panels else ())}
    path = study_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    study = Study(name, path)
    with holding(path.with_suffix(".lock"), f"The study {name!r} is running in another process."):
        if path.exists():
            runtime = runtime.with_prompts(study.setup.answer_prompt, study.setup.skill_prompts)
            collection = study.setup.as_searched(collection)
        runtime = runtime.for_settings(settings)
        pipeline = runtime.pipeline(collection, settings, report)
        pipelines = {method: pipeline for method in METHODS if method in wanted}
        if try_skills:
            pipelines |= {
                run: replace(pipeline, router=ForcedRouter(skill))
                for run, skill in FORCED_RUNS.items()
            }
        study.begin(setup_of(runtime, pipeline), questions)
        # Those that failed before go last, so that they cannot stop the study ahead of the rest.
        failed = study.errors()
        study.clear_errors()
        runner = _Runner(study, runtime.model, report, stopped)
        runner.run(f"Study {name}", sorted(questions, key=lambda it: it.id in failed), pipelines)
        if try_skills and other_routers and not stopped():
            _ask_routers(runner, pipeline, runtime.trained_router)
        if panels and not stopped():
            _run_panels(runner, pipeline, questions)
    return study


@dataclass(frozen=True)
class _Runner:
    study: Study
    model: LanguageModel
    report: Report
    stopped: Callable[[], bool]

    def run(
        self, doing: str, questions: Sequence[Question], pipelines: Mapping[str, Pipeline]
    ) -> None:
        """Make and store each question's runs that are not stored yet. `pipelines` is by run."""
        finished = set(self.study.finished())
        left = {
            each: [run for run in pipelines if (each.id, run) not in finished] for each in questions
        }
        left = {question: runs for question, runs in left.items() if runs}

        def show(ended: int) -> None:
            done = len(questions) - len(left) + ended
            self.report(Progress(doing, done, len(questions), "question"))

        programs = [(each, _each_run(each, list(runs), pipelines)) for each, runs in left.items()]
        failed_in_a_row = 0
        with closing(run_batch(self.model, programs, self.stopped, show)) as events:
            for question, event in events:
                if isinstance(event, Finished):
                    self.study.add(left[question].pop(0), event.trace)
                    failed_in_a_row = failed_in_a_row if left[question] else 0
                elif isinstance(event, Exception):
                    self.study.add_error(question.id, one_line(event))
                    failed_in_a_row += isinstance(event, ExternalError)
                    if failed_in_a_row == _MOST_FAILED_IN_A_ROW:
                        raise ExternalError(
                            f"The study stopped after {failed_in_a_row} questions failed in a row. "
                            f"Nothing is lost, and running it again resumes it. {one_line(event)}"
                        )


def _each_run(
    question: Question, runs: list[str], pipelines: Mapping[str, Pipeline]
) -> Program[None]:
    """One after another, so that later runs find the rounds they share already stored."""
    text = checked_question(question.question)
    for run in runs:
        yield from solve(pipelines[run], text, run if run in METHODS else "skill", question.id)


def _ask_routers(runner: _Runner, pipeline: Pipeline, trained: Router) -> None:
    study, routers = runner.study, {"prompt": PromptRouter(), "trained": trained}
    noted = study.note(CHOICES_NOTE) or {}
    if not (programs := list(asking_routers(study, pipeline, routers, noted))):
        return

    def show(done: int) -> None:
        runner.report(Progress("Asking the other routers", done, len(programs), "question"))

    for question, event in run_batch(runner.model, programs, runner.stopped, show):
        if isinstance(event, Exception):
            study.add_error(question.id, one_line(event))
    study.set_note(CHOICES_NOTE, noted)


def _run_panels(runner: _Runner, pipeline: Pipeline, questions: Sequence[Question]) -> None:
    """Panels B and D, on the questions that are still wrong after the plain rounds."""
    study, known = runner.study, {question.id: question for question in questions}
    wrong = {known[key]: it.rounds[-1] for key, it in hard_questions(study, questions).items()}
    if not wrong:
        return
    runner.run("Panel B", list(wrong), {PANELS["B"]: free_pipeline(pipeline)})
    if not (invented := study.note(INVENTED_NOTE) or {}):
        runner.report(Progress("The model is naming skills for panel D"))
        inventing = invent_skills(list(wrong.values()), invented)
        for _, event in run_batch(runner.model, [(next(iter(wrong)), inventing)], runner.stopped):
            if isinstance(event, Exception):
                raise event
        if runner.stopped():
            return
        study.set_note(INVENTED_NOTE, invented)
    runner.run("Panel D", list(wrong), {PANELS["D"]: invented_pipeline(pipeline, invented)})


def setup_of(runtime: Runtime, pipeline: Pipeline) -> Setup:
    model, calibration, settings = runtime.model.info, runtime.calibration, pipeline.settings
    setup = Setup(
        model=model.name,
        weights=model.revision,
        precision=model.precision,
        variant=model.variant,
        answer_prompt=pipeline.prompts.answer_id,
        skill_prompts=pipeline.prompts.skills_id,
        calibration=card_digest(calibration.card) if calibration else None,
        skills=tuple(pipeline.skills),
        settings=replace(settings, router=settings.router or runtime.default_router),
    )
    return setup.searching(pipeline.collection).written_by(runtime.model)
