"""Starting a study with a stored plan, so that it can be resumed after the server closes."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings, check_choice
from skillrag.storage.home import STARTER
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.running import check_new_name, run_study
from skillrag.study.store import Study, collection_of, study_names
from skillrag.tasks import Progress, Report, Task
from skillrag.trace import Question
from skillrag.ui.server.model_service import ModelService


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


def start_study(
    service: ModelService,
    name: str,
    questions: Sequence[Question],
    collection: Collection,
    plan: Plan,
    settings: Settings,
) -> Task[object]:
    check_new_name(name)
    if not plan.methods:
        raise SkillRagError("Choose at least one method.")
    for method in plan.methods:
        check_choice("method", method, METHODS)

    def work(runtime: Runtime, report: Report, stopped: Callable[[], bool]) -> None:
        planned = False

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
    if (collection := collection_of(study)) is None:
        raise SkillRagError(
            f"The collection of {name!r} has changed or gone since it began: start a new study."
        )
    settings = study.setup.settings
    return start_study(service, name, study.questions(), collection, plan_of(study), settings)


def plan_of(study: Study) -> Plan:
    """For a study begun on the command line, the runs that it has got to."""
    if stored := study.note("plan"):
        return Plan(tuple(stored["methods"]), stored["try_skills"])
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
