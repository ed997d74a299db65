"""What really fixed a question: how the skills forced at its first failure turned out."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from skillrag.analysis.cache import cached_while_unchanged
from skillrag.analysis.encoding import from_json
from skillrag.grading.verdicts import judge
from skillrag.study.forced_skills import FORCED_RUNS, fixing_skills, forced_attempts
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study
from skillrag.trace import Question

FIXABLE, IRREDUCIBLE = "fixable", "irreducible"
ALREADY_RIGHT, NOT_KNOWN = "already right", "not known"
SEVERAL, NO_SKILL = "several skills", "no skill"


@dataclass(frozen=True)
class Fix:
    round: int
    """The index of the first failure, at which each skill was tried."""
    was_right: bool
    """The gate had turned down a right answer, which leaves nothing to fix."""
    skills: tuple[str, ...]
    """Those that gave a right answer."""


def fixability(fix: Fix | None) -> str:
    if fix is None:
        return NOT_KNOWN
    return ALREADY_RIGHT if fix.was_right else FIXABLE if fix.skills else IRREDUCIBLE


def fixer(fix: Fix | None) -> str:
    """The one skill that fixed the question, or why there is no such skill."""
    if fix is None or fix.was_right:
        return fixability(fix)
    return SEVERAL if len(fix.skills) > 1 else fix.skills[0] if fix.skills else NO_SKILL


def study_fixes(study: Study) -> dict[str, Fix]:
    """By question id, for those that failed, had every skill tried, and can be judged."""

    def make() -> dict[str, Any]:
        tried = Counter(question_id for question_id, run in study.finished() if run in FORCED_RUNS)
        questions = [it for it in marked_questions_of(study) if tried[it.id] == len(FORCED_RUNS)]
        return {each.id: asdict(fix) for each in questions if (fix := _fix(study, each))}

    return from_json(dict[str, Fix], cached_while_unchanged(study, "fixes", make))


def _fix(study: Study, question: Question) -> Fix | None:
    # Every try shares the rounds up to the first failure.
    rounds = study.trace(question.id, next(iter(FORCED_RUNS))).rounds
    index = next((index for index, round_ in enumerate(rounds) if round_.routed), None)
    if index is None:
        return None
    before, attempts = judge(rounds[index].answer, question), forced_attempts(study, question.id)
    if before is None or any(judge(each.answer, question) is None for each in attempts.values()):
        return None
    return Fix(index, before, fixing_skills(question, attempts))
