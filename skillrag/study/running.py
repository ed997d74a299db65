"""Running a study. Whatever stops it, the same call carries on."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

from skillrag.errors import SkillRagError, one_line
from skillrag.events import Finished
from skillrag.home import STARTER, holding
from skillrag.loop.kit import Kit, Program
from skillrag.loop.routers import ROUTING_TASK
from skillrag.loop.runtime import Runtime
from skillrag.loop.solve import solve
from skillrag.loop.warm_up import warm_up
from skillrag.model.requests import LanguageModel
from skillrag.progress import Progress, Report, silent
from skillrag.retrieval.collection import Collection
from skillrag.settings import METHODS, Settings, check_choice, checked_question
from skillrag.study.batch import run_batch
from skillrag.study.panels import (
    INVENTED_NOTE,
    PANELS,
    free_kit,
    hard_questions,
    invent_skills,
    invented_kit,
)
from skillrag.study.store import Study, study_path
from skillrag.study.tries import TRIES, ForcedRouter
from skillrag.trace import Question


def check_new_name(name: str) -> None:
    if name == STARTER:
        raise SkillRagError(f"The study {STARTER!r} is built in: choose another name.")
    study_path(name)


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
) -> Study:
    check_new_name(name)
    for method in methods:
        check_choice("method", method, METHODS)
    wanted = {*methods, *((PANELS["A"], PANELS["C"]) if panels else ())}
    path = study_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    study, kit = Study(name, path), runtime.kit(collection, settings)
    kits = {method: kit for method in METHODS if method in wanted}
    if try_skills:
        kits |= {run: replace(kit, router=ForcedRouter(skill)) for run, skill in TRIES.items()}
    with holding(path.with_suffix(".lock"), f"The study {name!r} is running in another process."):
        collection.prepare(settings, report)
        study.begin(_setup(runtime, kit), questions)
        study.clear_errors()
        runner = _Runner(study, runtime.model, report, stopped)
        runner.run(f"Study {name}", questions, kits)
        if panels and not stopped():
            _run_panels(runner, kit, questions)
    return study


@dataclass(frozen=True)
class _Runner:
    study: Study
    model: LanguageModel
    report: Report
    stopped: Callable[[], bool]

    def run(self, doing: str, questions: Sequence[Question], kits: Mapping[str, Kit]) -> None:
        """Make and store each question's runs that are not stored yet. `kits` is by run."""
        finished = set(self.study.finished())
        left = {each: [run for run in kits if (each.id, run) not in finished] for each in questions}
        left = {question: runs for question, runs in left.items() if runs}

        def show(ended: int) -> None:
            done = len(questions) - len(left) + ended
            self.report(Progress(doing, done, len(questions), "question"))

        programs = [(each, _each_run(each, list(runs), kits)) for each, runs in left.items()]
        with closing(run_batch(self.model, programs, self.stopped, show)) as events:
            for question, event in events:
                if isinstance(event, Finished):
                    self.study.add(left[question].pop(0), event.trace)
                elif isinstance(event, Exception):
                    self.study.add_error(question.id, one_line(event))


def _each_run(question: Question, runs: list[str], kits: Mapping[str, Kit]) -> Program[None]:
    """One after another, so that later runs find the rounds they share already stored."""
    text = checked_question(question.question)
    for run in runs:
        yield from solve(kits[run], text, run if run in METHODS else "skill", question.id)


def _run_panels(runner: _Runner, kit: Kit, questions: Sequence[Question]) -> None:
    """Panels B and D, on the questions that are still wrong after the plain rounds."""
    study, known = runner.study, {question.id: question for question in questions}
    wrong = {known[key]: it.rounds[-1] for key, it in hard_questions(study, questions).items()}
    if not wrong:
        return
    runner.run("Panel B", list(wrong), {PANELS["B"]: free_kit(kit)})
    if not (invented := study.note(INVENTED_NOTE) or {}):
        runner.report(Progress("The model is naming skills for panel D"))
        inventing = invent_skills(list(wrong.values()), invented)
        for _, event in run_batch(runner.model, [(next(iter(wrong)), inventing)], runner.stopped):
            if isinstance(event, Exception):
                raise event
        if runner.stopped():
            return
        study.set_note(INVENTED_NOTE, invented)
    runner.run("Panel D", list(wrong), {PANELS["D"]: invented_kit(kit, invented)})


def _setup(runtime: Runtime, kit: Kit) -> dict[str, Any]:
    """Everything that would change a trace."""
    model, calibration = runtime.model.info, runtime.calibration
    collection, settings = kit.collection, kit.settings
    return asdict(settings) | {
        "model": model.name,
        "weights": model.revision,
        "precision": model.precision,
        "variant": model.variant,
        "answer prompt": runtime.fingerprint.answer_prompt,
        "skill prompts": _digest([*warm_up(kit), ROUTING_TASK]),
        "calibration": calibration and _digest(calibration.card),
        "router": settings.router or runtime.default_router,
        "collection": collection.name,
        "passages": collection.digest,
    }


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
