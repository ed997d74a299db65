"""What really fixed a question: how the skills forced at its first failure turned out."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from skillrag.analysis.cache import cached_while_unchanged
from skillrag.analysis.encoding import from_json
from skillrag.grading.verdicts import is_right_answer
from skillrag.study.forced_skills import FORCED_RUNS, forced_attempts
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study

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
    return {question_id: fix for question_id, fix in _stored(study).items() if fix}


def unsure_fixes(study: Study) -> list[str]:
    """The questions that `study_fixes` leaves out because the judge cannot tell an attempt."""
    return [question_id for question_id, fix in _stored(study).items() if fix is None]


def _stored(study: Study) -> dict[str, Fix | None]:
    stored = cached_while_unchanged(study, "fixes", lambda: dict(_fixes(study)))
    return from_json(dict[str, Fix | None], stored)


def _fixes(study: Study) -> Iterator[tuple[str, dict[str, Any] | None]]:
    finished = set(study.finished())
    for question in marked_questions_of(study):
        if any((question.id, run) not in finished for run in FORCED_RUNS):
            continue
        # Every try shares the rounds up to the first failure.
        rounds = study.trace(question.id, next(iter(FORCED_RUNS))).rounds
        index = next((index for index, round_ in enumerate(rounds) if round_.routed), None)
        if index is None:
            continue
        attempts = forced_attempts(study, question.id)
        before = is_right_answer(rounds[index].answer, question)
        after = {skill: is_right_answer(it.answer, question) for skill, it in attempts.items()}
        if before or (before is False and None not in after.values()):
            yield question.id, asdict(Fix(index, before, tuple(filter(after.get, after))))
        elif question.answers:
            yield question.id, None
