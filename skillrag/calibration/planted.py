"""Planted evidence: a question with all of its support, part of it, or look-alikes alone."""

import random
from collections.abc import Sequence
from dataclasses import replace

from skillrag.grading.matching import states
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program
from skillrag.loop.round_builder import RoundBuilder
from skillrag.trace import EvidenceState, Fork, Passage, Question, Round

_CONSIDERED_HITS = 20
# A support passage gives way to the closest in length among this many of the best look-alikes.
_STAND_INS = 6


def planted_evidence(
    question: Question, pipeline: Pipeline
) -> dict[EvidenceState, tuple[Passage, ...]]:
    """As many passages in each state, of about the same length and in the same places.

    Empty without known support or enough look-alikes. `partial` needs two pieces of support.
    """
    found = [pipeline.collection.passage(group[0]) for group in question.support_groups]
    support = [passage for passage in found if passage]
    count = max(pipeline.settings.k, len(support))
    if not support or len(support) < len(found) or count > pipeline.settings.max_passages:
        return {}
    others = _look_alikes(question, support, pipeline)
    if len(others) < count:
        return {}
    fillers, others = others[: count - len(support)], others[count - len(support) :]
    stand_ins = {}
    for passage in support:
        stand_ins[passage] = min(others[:_STAND_INS], key=lambda it: _length_gap(it, passage))
        others.remove(stand_ins[passage])

    chance, enough = random.Random(question.question), [*support, *fillers]
    chance.shuffle(enough)
    left_out: dict[EvidenceState, Sequence[Passage]] = {"enough": [], "none": support}
    answering = [passage for passage in support if _gives_answer(passage, question)]
    if len(part := answering or [chance.choice(support)]) < len(support):
        left_out["partial"] = part
    return {
        state: tuple(stand_ins[it] if it in gone else it for it in enough)
        for state, gone in left_out.items()
    }


def training_state(question: Question, possible: Sequence[EvidenceState]) -> EvidenceState:
    """The one state in which a question is trained on: half are `enough`."""
    lacking = [state for state in possible if state != "enough"]
    chance = random.Random(f"state of {question.question}")
    return "enough" if chance.random() < 0.5 else chance.choice(lacking)


def builder_with(pipeline: Pipeline, passages: Sequence[Passage]) -> Program[RoundBuilder]:
    builder = RoundBuilder(replace(pipeline, fork=Fork(0, pin=tuple(passages))), [])
    yield from builder.pin()
    return builder


def attempt_with(pipeline: Pipeline, question: str, passages: Sequence[Passage]) -> Program[Round]:
    builder = yield from builder_with(pipeline, passages)
    return (yield from builder.attempt(question, None))


def _look_alikes(
    question: Question, support: Sequence[Passage], pipeline: Pipeline
) -> list[Passage]:
    """The best hits that neither are support, nor share its title, nor give the answer."""
    ids = {id_ for group in question.support_groups for id_ in group}
    titles = {passage.title for passage in support if passage.title}
    return [
        hit
        for hit in pipeline.retriever.search(question.question, _CONSIDERED_HITS)
        if hit.id not in ids and hit.title not in titles and not _gives_answer(hit, question)
    ]


def _gives_answer(passage: Passage, question: Question) -> bool:
    # Where the question offers its answer as a choice, naming it gives nothing away.
    unnamed = [it for it in question.answers if it.casefold() not in question.question.casefold()]
    return any(states(f"{passage.title}. {passage.text}", it, question.question) for it in unnamed)


def _length_gap(one: Passage, other: Passage) -> int:
    return abs(len(one.text) - len(other.text))
