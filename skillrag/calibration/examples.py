"""The model runs behind a calibration. No gate has a say in them, so they serve any later fit."""

from dataclasses import dataclass, field
from functools import reduce

from skillrag.calibration.prober import Attempt, Stage
from skillrag.calibration.router import Case
from skillrag.calibration.routing_labels import LabelledFailure
from skillrag.grading.verdicts import is_right_answer
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program, with_replies
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.routers import PromptRouter
from skillrag.loop.signals import signals
from skillrag.loop.skill import Failure
from skillrag.loop.skills import SKILLS
from skillrag.model.requests import Reply
from skillrag.trace import Question, Round


@dataclass
class Examples:
    """What one question gave."""

    question: Question
    attempts: list[Attempt] = field(default_factory=list)
    case: Case | None = None
    prompt_choice: str = ""
    done: bool = False


def collect_examples(pipeline: Pipeline, into: Examples, try_skills: bool) -> Program[None]:
    """Answer closed-book and after one retrieval; if that is wrong, try every skill."""
    question = into.question

    def attempt(builder: RoundBuilder, stage: Stage, skill: str | None = None) -> Program[Round]:
        round_, replies = yield from with_replies(builder.attempt(question.question, skill))
        reply = reduce(Reply.followed_by, [*builder.readings, *replies])
        # A skill that found nothing only repeats the attempt before it.
        repeats = skill and any(reply.tokens == earlier.reply.tokens for earlier in into.attempts)
        if not repeats and (right := is_right_answer(round_.answer, question)) is not None:
            into.attempts.append(Attempt(question.question, stage, right, reply))
        return round_

    closed = yield from attempt(RoundBuilder(pipeline, []), "before")
    builder = RoundBuilder(pipeline, [closed])
    yield from builder.search(question.question)
    failed = yield from attempt(builder, "after")

    if try_skills and is_right_answer(failed.answer, question) is False:
        failure, attempts = Failure(question.question, (closed, failed)), {}
        into.prompt_choice = (
            yield from PromptRouter().route(failure, pipeline.collection, pipeline.prompts)
        ).skill
        for name, skill in SKILLS.items():
            if skill.repair:
                builder = RoundBuilder(pipeline, failure.rounds)
                yield from skill.repair(failure, builder)
                attempts[name] = yield from attempt(builder, "after_skills", name)
        if all(is_right_answer(each.answer, question) is not None for each in attempts.values()):
            seen = signals(question.question, failed.passages, pipeline.collection)
            into.case = Case(LabelledFailure.of(question, failed, attempts), seen)
    into.done = True
