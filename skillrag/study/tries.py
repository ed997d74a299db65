"""Forced tries: each skill run at a question's first failure, whatever the router would say."""

from dataclasses import dataclass

from skillrag.loop.kit import Failure, Program
from skillrag.loop.skills import SKILLS
from skillrag.retrieval.collection import Collection
from skillrag.trace import Routing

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
