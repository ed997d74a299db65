"""Running a study. Whatever stops it, the same call carries on."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from filelock import FileLock, Timeout

from skillrag.errors import SkillRagError, one_line
from skillrag.events import Finished
from skillrag.home import STARTER
from skillrag.loop.driver import drive
from skillrag.loop.kit import Kit, Program
from skillrag.loop.routers import ROUTING_TASK
from skillrag.loop.runtime import Runtime
from skillrag.loop.solve import solve
from skillrag.loop.warm_up import warm_up
from skillrag.progress import Progress, Report, silent
from skillrag.retrieval.collection import Collection
from skillrag.settings import METHODS, Settings, check_choice, checked_question
from skillrag.study.replies import StoredReplies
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
) -> Study:
    check_new_name(name)
    for method in methods:
        check_choice("method", method, METHODS)
    runs = [method for method in METHODS if method in methods] + list(TRIES) * try_skills
    path = study_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    study, kit = Study(name, path), runtime.kit(collection, settings)
    try:
        lock = FileLock(path.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        raise SkillRagError(f"The study {name!r} is running in another process.") from None
    with lock:
        study.begin(_setup(runtime, kit), questions)
        _run(study, runtime, kit, questions, runs, report, stopped)
    return study


def _run(
    study: Study,
    runtime: Runtime,
    kit: Kit,
    questions: Sequence[Question],
    runs: list[str],
    report: Report,
    stopped: Callable[[], bool],
) -> None:
    finished = set(study.finished())
    left = {each: [run for run in runs if (each.id, run) not in finished] for each in questions}
    left = {question: its_runs for question, its_runs in left.items() if its_runs}

    def show() -> None:
        done = len(questions) - len(left)
        report(Progress(f"Study {study.name}", done, len(questions), "question"))

    study.clear_errors()
    show()
    programs = [(question, _each_run(kit, question, list(its))) for question, its in left.items()]
    events = drive(runtime.model, programs, StoredReplies(runtime.model.info))
    for question, event in events:
        if stopped():
            events.close()
            return
        if isinstance(event, Finished):
            study.add(left[question].pop(0), event.trace)
        elif isinstance(event, Exception):
            study.add_error(question.id, one_line(event))
            left[question].clear()
        else:
            continue
        if not left[question]:
            del left[question]
            show()


def _each_run(kit: Kit, question: Question, runs: list[str]) -> Program[None]:
    """One after another, so that later runs find the rounds they share already stored."""
    text = checked_question(question.question)
    for run in runs:
        if run in TRIES:
            yield from solve(
                replace(kit, router=ForcedRouter(TRIES[run])), text, "skill", question.id
            )
        else:
            yield from solve(kit, text, run, question.id)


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
