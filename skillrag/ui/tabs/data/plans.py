"""Starting a study with a stored plan, so that it can be resumed after the server closes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings, check_choice
from skillrag.storage.home import STARTER
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.running import check_new_name, run_study
from skillrag.study.setup import Setup
from skillrag.study.store import Study, collection_of, study_names
from skillrag.tasks import Progress, Report, Task
from skillrag.trace import LOGGED, Question
from skillrag.ui.server.model_service import ModelService

DRAFTING = "drafting questions"
"""Takes a study's turn with the model. No study can have this name."""


@dataclass(frozen=True)
class Plan:
    methods: tuple[str, ...]
    try_skills: bool

    def store(self, study: Study) -> None:
        study.set_note("plan", asdict(self))


@dataclass(frozen=True)
class StudyProgress:
    name: str
    collection: str
    plan: Plan
    done: int
    total: int
    errors: dict[str, str]


def check_model_free(service: ModelService) -> None:
    if (task := service.study) and task.running:
        doing = "Questions are being drafted" if task.subject == DRAFTING else None
        doing = doing or f"The study {task.subject!r} is running"
        raise SkillRagError(f"{doing}: stop it, or wait for it.")


def is_running(service: ModelService, name: str) -> bool:
    return bool(service.study and service.study.running and service.study.subject == name)


def start_study(
    service: ModelService,
    name: str,
    questions: Sequence[Question],
    collection: Collection,
    plan: Plan,
    settings: Settings,
    like: Setup | None = None,
) -> Task[object]:
    """`like` is an earlier study's setup, whose prompts, retriever and writer this one keeps."""
    check_new_name(name)
    check_model_free(service)
    if not plan.methods:
        raise SkillRagError("Choose at least one method.")
    for method in plan.methods:
        check_choice("method", method, METHODS)

    def work(runtime: Runtime, report: Report, stopped: Callable[[], bool]) -> None:
        planned = False
        if like:
            like.check_pipeline(collection, runtime.model)
            runtime = runtime.with_prompts(like.answer_prompt, like.skill_prompts)

        def store_plan(progress: Progress) -> None:
            # The study exists, with these settings, once it counts questions.
            nonlocal planned
            if not planned and progress.unit == "question":
                plan.store(Study.open(name))
                planned = True
            report(progress)

        methods, try_skills = plan.methods, plan.try_skills
        run_study(
            runtime, name, questions, collection, methods, settings, try_skills, store_plan, stopped
        )

    return service.start_study(name, work)


def resume_study(service: ModelService, name: str) -> Task[object]:
    check_new_name(name)
    study = Study.open(name)
    return _run_like(service, study, name, plan_of(study), study.setup.settings)


def trial_name(study: Study, changes: Mapping[str, Any]) -> str:
    """Such as `first-k7`. An earlier try of the same change keeps its name, and so resumes."""
    words = [
        name if it is True else it if name == "retriever" else f"{name}{it}"
        for name, it in changes.items()
    ]
    stem, taken = f"{study.name[:24]}-{'-'.join(words)}", study_names()
    wanted = replace(study.setup, settings=replace(study.setup.settings, **changes))

    def serves(name: str) -> bool:
        if name not in taken:
            return True
        earlier = Study.open(name)
        return earlier.setup == wanted and earlier.questions() == study.questions()

    return next(filter(serves, (f"{stem}-{n}" if n > 1 else stem for n in count(1))))


def start_trial(
    service: ModelService, study: Study, run: str, name: str, changes: Mapping[str, Any]
) -> Task[object]:
    """The study's questions again, with only these settings changed."""
    settings = replace(study.setup.settings, **changes)
    return _run_like(service, study, name, Plan((run,), False), settings)


def _run_like(
    service: ModelService, study: Study, name: str, plan: Plan, settings: Settings
) -> Task[object]:
    setup = study.setup
    collection = collection_of(study) if setup.collection else service.access.collection("")
    if collection is None:
        raise SkillRagError(
            f"The collection of {study.name!r} has changed or gone since it began: "
            "start a new study."
        )
    return start_study(service, name, study.questions(), collection, plan, settings, setup)


def plan_of(study: Study) -> Plan:
    """For a study begun on the command line, the runs that it has got to."""
    if stored := study.note("plan"):
        return Plan(tuple(stored["methods"]), stored["try_skills"])
    if study.is_logged:
        return Plan((LOGGED,), False)
    runs = {run for _, run in study.finished()}
    methods = tuple(method for method in METHODS if method in runs)
    return Plan(methods or ("skill",), not runs.isdisjoint(FORCED_RUNS))


def study_progress() -> list[StudyProgress]:
    """The user's own studies. One that is damaged, or only now being created, is left out."""
    found = []
    for name in study_names():
        with suppress(SkillRagError):
            if name != STARTER:
                study = Study.open(name)
                plan = plan_of(study)
                wanted = {*plan.methods, *(FORCED_RUNS if plan.try_skills else ())}
                runs = Counter(id_ for id_, run in study.finished() if run in wanted)
                done, total = list(runs.values()).count(len(wanted)), len(study.questions())
                found.append(
                    StudyProgress(name, study.setup.collection, plan, done, total, study.errors())
                )
    return found
