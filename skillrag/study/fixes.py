"""What really fixed a question: how the forced tries at its first failure turned out."""

from dataclasses import dataclass

from skillrag.errors import SkillRagError
from skillrag.study.grading import is_right
from skillrag.study.store import Study
from skillrag.study.tries import TRIES
from skillrag.trace import Question


@dataclass(frozen=True)
class Fix:
    round: int
    """The index of the first failure, at which each skill was tried."""
    was_wrong: bool
    """False if the gate had turned down a right answer, which leaves nothing to fix."""
    skills: tuple[str, ...]
    """Those that gave a right answer."""


def fix_of(study: Study, question: Question) -> Fix | None:
    """None unless the question failed, every skill was tried, and its answers can be judged."""
    if not question.gradable:
        return None
    try:
        tries = {skill: study.trace(question.id, run) for run, skill in TRIES.items()}
    except SkillRagError:
        return None
    rounds = next(iter(tries.values())).rounds
    index = next((index for index, round_ in enumerate(rounds) if round_.routed), None)
    if index is None:
        return None
    skills = [name for name, it in tries.items() if is_right(it.rounds[-1].answer, question)]
    return Fix(index, not is_right(rounds[index].answer, question), tuple(skills))
