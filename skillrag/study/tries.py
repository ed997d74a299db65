"""Forced tries: each skill run at a question's first failure, whatever the router would say."""

from collections.abc import Mapping
from dataclasses import dataclass

from skillrag.loop.kit import Failure, Program
from skillrag.loop.skills import SKILLS
from skillrag.retrieval.collection import Collection
from skillrag.study.grading import is_right
from skillrag.study.store import Study
from skillrag.trace import Question, Round, Routing

TRIES = {f"try-{name}": name for name, skill in SKILLS.items() if skill.repair}
"""The name that each try is stored under, and its skill."""


@dataclass(frozen=True)
class ForcedRouter:
    """Picks one skill at the first failure, and stops at the next."""

    skill: str

    def route(self, failure: Failure, collection: Collection) -> Program[Routing]:
        yield from ()
        skill = "exit" if failure.last.skill else self.skill
        return Routing("forced", skill, {}, "This run tries one skill, once.")


def stored_tries(study: Study, question_id: str) -> dict[str, Round]:
    """By skill, the attempt that its try ended with."""
    return {skill: study.trace(question_id, run).rounds[-1] for run, skill in TRIES.items()}


def fixing_skills(question: Question, tries: Mapping[str, Round]) -> tuple[str, ...]:
    return tuple(skill for skill, round_ in tries.items() if is_right(round_.answer, question))
