"""The model runs behind a calibration. No gate has a say in them, so they serve any later fit."""

from dataclasses import dataclass, field, replace
from functools import reduce

from skillrag.calibration.attempts import Attempt, Stage
from skillrag.calibration.planted import builder_with, planted_evidence, training_state
from skillrag.calibration.routing_labels import LabelledFailure
from skillrag.grading.verdicts import is_right_answer
from skillrag.loop.evidence import word_overlap
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program, with_replies
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.routers import REREADING_SKILL, PromptRouter
from skillrag.loop.signals import signals
from skillrag.loop.skill import Failure
from skillrag.loop.skills import SKILLS
from skillrag.model.requests import Reply
from skillrag.trace import Evidence, Question, Round


@dataclass(frozen=True)
class TriedFailure:
    """A wrong answer after one retrieval, and what each skill made of it."""

    attempt: Attempt
    signals: dict[str, float]
    prompt_choice: str
    searching: LabelledFailure
    """With every skill searching."""
    rereading: LabelledFailure
    """With the one skill that can do so reading the same passages again."""


@dataclass
class Examples:
    """What one question gave."""

    question: Question
    attempts: list[Attempt] = field(default_factory=list)
    failure: TriedFailure | None = None


def collect_retrieved(pipeline: Pipeline, into: Examples, try_skills: bool) -> Program[None]:
    """Answer closed-book, then after one retrieval."""
    question = into.question
    closed = yield from attempt_into(into, RoundBuilder(pipeline, []), "before")
    builder = RoundBuilder(pipeline, [closed])
    yield from builder.search(question.question)
    failed = yield from attempt_into(into, builder, "after")
    if try_skills and is_right_answer(failed.answer, question) is False:
        yield from _try_skills(pipeline, into, closed, failed)


def collect_planted(pipeline: Pipeline, into: Examples) -> Program[Round | None]:
    """One attempt, in a state of evidence that the question's text picks at random."""
    if not (planted := planted_evidence(into.question, pipeline)):
        return None
    passages = planted[training_state(into.question, list(planted))]
    builder = yield from builder_with(pipeline, passages)
    return (yield from attempt_into(into, builder, "planted"))


def attempt_into(
    into: Examples, builder: RoundBuilder, stage: Stage, skill: str | None = None
) -> Program[Round]:
    """An attempt that the judge cannot settle is left out of the examples."""
    question = into.question
    round_, replies = yield from with_replies(builder.attempt(question.question, skill))
    checked = replies.pop() if round_.evidence else None
    reply = reduce(Reply.followed_by, [*builder.finding_replies, *replies])
    # A skill that found nothing only repeats the attempt before it.
    repeats = skill and any(reply.tokens == earlier.reply.tokens for earlier in into.attempts)
    if not repeats and (right := is_right_answer(round_.answer, question)) is not None:
        evidence = question.evidence_in(round_.passages)
        overlap = word_overlap(question.question, round_.passages)
        into.attempts.append(
            Attempt(question.question, stage, right, reply, checked, evidence, overlap)
        )
    return round_


def _try_skills(pipeline: Pipeline, into: Examples, closed: Round, failed: Round) -> Program[None]:
    question, attempt = into.question, into.attempts[-1]

    def failure(evidence: Evidence | None) -> Failure:
        return Failure(question.question, (closed, replace(failed, evidence=evidence, backed=0.0)))

    def run(name: str, evidence: Evidence | None) -> Program[Round]:
        builder, repair = RoundBuilder(pipeline, (closed, failed)), SKILLS[name].repair
        assert repair
        yield from repair(failure(evidence), builder)
        return (yield from attempt_into(into, builder, "after_skills", name))

    routing = yield from PromptRouter().route(failure(None), pipeline.collection, pipeline.prompts)
    # Which of its two forms a skill takes depends on probes not yet fitted, so both are run.
    reread = {}
    if pipeline.prompts.reread and failed.passages:
        reread[REREADING_SKILL] = yield from run(REREADING_SKILL, Evidence(1.0, 0.0, 0.0))
    repaired = {}
    for name in (name for name, skill in SKILLS.items() if skill.repair):
        repaired[name] = yield from run(name, None)
    if all(is_right_answer(each.answer, question) is not None for each in repaired.values()):
        seen = signals(question.question, failed.passages, pipeline.collection)
        labels = [LabelledFailure.of(question, failed, it) for it in (repaired, repaired | reread)]
        into.failure = TriedFailure(attempt, seen, routing.skill, *labels)
