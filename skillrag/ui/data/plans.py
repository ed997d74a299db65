"""What a study set out to run, so that it can be resumed after the page or the server closes."""

from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass

from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.storage.home import STARTER
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.store import Study, study_names


@dataclass(frozen=True)
class Plan:
    methods: tuple[str, ...]
    try_skills: bool

    def store(self, study: Study) -> None:
        study.set_note("plan", asdict(self))


@dataclass(frozen=True)
class Standing:
    name: str
    collection: str
    plan: Plan
    done: int
    total: int
    errors: dict[str, str]


def plan_of(study: Study) -> Plan:
    """For a study begun on the command line, the runs that it has got to."""
    if stored := study.note("plan"):
        return Plan(tuple(stored["methods"]), stored["try_skills"])
    runs = {run for _, run in study.finished()}
    methods = tuple(method for method in METHODS if method in runs)
    return Plan(methods or ("skill",), not runs.isdisjoint(FORCED_RUNS))


def standings() -> list[Standing]:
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
                    Standing(name, study.setup.collection, plan, done, total, study.errors())
                )
    return found
