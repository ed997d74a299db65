"""The model runs behind a calibration. No gate has a say in them, so they serve any later fit."""

from dataclasses import dataclass, field
from functools import reduce

from skillrag.loop.kit import Failure, Kit, Program, with_replies
from skillrag.loop.routers import PromptRouter
from skillrag.loop.signals import signals
from skillrag.loop.skills import SKILLS
from skillrag.loop.workbench import Workbench
from skillrag.model.requests import Reply
from skillrag.study.grading import is_right
from skillrag.study.prober_training import Attempt, Stage
from skillrag.study.router_training import Case
from skillrag.study.trials import Trial
from skillrag.trace import Question, Round


@dataclass
class Gathered:
    """What one question gave."""

    question: Question
    attempts: list[Attempt] = field(default_factory=list)
    case: Case | None = None
    prompt_choice: str = ""
    done: bool = False


def gather(kit: Kit, into: Gathered, try_skills: bool) -> Program[None]:
    """Answer closed-book and after one retrieval; if that is wrong, try every skill."""
    question = into.question

    def attempt(bench: Workbench, stage: Stage, skill: str | None = None) -> Program[Round]:
        round_, replies = yield from with_replies(bench.attempt(question.question, skill))
        reply = reduce(Reply.followed_by, [*bench.readings, *replies])
        # A skill that found nothing only repeats the attempt before it.
        if all(reply.tokens != earlier.reply.tokens or not skill for earlier in into.attempts):
            right = is_right(round_.answer, question)
            into.attempts.append(Attempt(question.question, stage, right, reply))
        return round_

    closed = yield from attempt(Workbench(kit, []), "before")
    bench = Workbench(kit, [closed])
    yield from bench.search(question.question)
    failed = yield from attempt(bench, "after")

    if try_skills and not is_right(failed.answer, question):
        failure, tries = Failure(question.question, (closed, failed)), {}
        into.prompt_choice = (yield from PromptRouter().route(failure, kit.collection)).skill
        for name, skill in SKILLS.items():
            if skill.repair:
                bench = Workbench(kit, failure.rounds)
                yield from skill.repair(failure, bench)
                tries[name] = yield from attempt(bench, "after_skills", name)
        seen = signals(question.question, failed.passages, kit.collection)
        into.case = Case(Trial.of(question, failed, tries), seen)
    into.done = True
