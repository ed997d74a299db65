"""Forced skills: each skill run at a question's first failure, whatever the router would say."""

from collections.abc import Mapping
from dataclasses import dataclass

from skillrag.corpus.collection import Collection
from skillrag.grading.verdicts import is_right_answer
from skillrag.loop.program import Program
from skillrag.loop.prompts.base import Prompts
from skillrag.loop.skill import Failure
from skillrag.loop.skills import SKILLS
from skillrag.study.store import Study
from skillrag.trace import Question, Round, Routing

FORCED_RUNS = {f"try-{name}": name for name, skill in SKILLS.items() if skill.repair}
"""The name that each forced run is stored under, and its skill."""


@dataclass(frozen=True)
class ForcedRouter:
    """Picks one skill at the first failure, and stops at the next."""

    skill: str

    def route(self, failure: Failure, collection: Collection, prompts: Prompts) -> Program[Routing]:
        yield from ()
        skill = "exit" if failure.last.skill else self.skill
        return Routing("forced", skill, {}, "This run tries one skill, once.")


def forced_attempts(study: Study, question_id: str) -> dict[str, Round]:
    """By skill, the attempt that its forced run ended with."""
    return {skill: study.trace(question_id, run).rounds[-1] for run, skill in FORCED_RUNS.items()}


def fixing_skills(question: Question, attempts: Mapping[str, Round]) -> tuple[str, ...]:
    return tuple(
        skill for skill, round_ in attempts.items() if is_right_answer(round_.answer, question)
    )
