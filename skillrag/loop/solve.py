"""The Skill-RAG loop, which also runs the methods that it is compared with."""

from collections.abc import Sequence
from dataclasses import replace

from skillrag.loop.conclusion import conclude
from skillrag.loop.events import Began, Finished
from skillrag.loop.methods import METHODS
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program, with_replies
from skillrag.loop.round_builder import RoundBuilder
from skillrag.loop.skill import Failure
from skillrag.model.requests import Reply
from skillrag.trace import Round, Trace


def solve(
    pipeline: Pipeline, question: str, method_name: str, trace_id: str, kept: Sequence[Round] = ()
) -> Program[Trace]:
    """Run a question from the start, or on from the `kept` rounds."""
    method, rounds = METHODS[method_name], list(kept)

    if method.closed_book and not rounds:
        rounds.append((yield from run_round(RoundBuilder(pipeline, rounds), question, None, None)))

    budget = pipeline.settings.rounds if method.retries else int(method.retrieves)
    for retrieval in range(sum(not round_.closed_book for round_ in rounds), budget):
        if rounds and rounds[-1].verdict.passed:
            break
        builder, failure, skill = (
            RoundBuilder(pipeline, rounds),
            Failure(question, tuple(rounds)),
            None,
        )

        gather: Program[object]
        if retrieval == 0 or not method.routes:
            gather = plain_search(builder, failure, method_name)
        else:
            routing, replies = yield from with_replies(
                pipeline.router.route(failure, pipeline.collection, pipeline.prompts)
            )
            rounds[-1] = _charged(replace(failure.last, routing=routing), replies)
            yield routing
            skill, repair = routing.skill, pipeline.skills[routing.skill].repair
            if repair is None:
                break
            gather = repair(failure, builder)
        rounds.append((yield from run_round(builder, question, skill, gather)))

    return (yield from finish(pipeline, question, method_name, trace_id, rounds))


def plain_search(builder: RoundBuilder, failure: Failure, method_name: str) -> Program[object]:
    """With no skill: the method's own search, or the question plus any failed attempt."""
    if gather := METHODS[method_name].gather:
        return gather(failure.question, builder)
    retried = failure.rounds and not failure.last.closed_book
    query = " ".join([failure.question, *(failure.last.text.split() if retried else [])])
    wide = METHODS[method_name].wide
    return builder.search(query, builder.setup.settings.max_passages if wide else None)


def run_round(
    builder: RoundBuilder, question: str, skill: str | None, gather: Program[object] | None
) -> Program[Round]:
    yield Began(skill, closed_book=gather is None)
    _, replies = (yield from with_replies(gather)) if gather else (None, [])
    round_ = _charged((yield from builder.attempt(question, skill)), replies)
    yield round_
    return round_


def finish(
    pipeline: Pipeline, question: str, method_name: str, trace_id: str, rounds: Sequence[Round]
) -> Program[Trace]:
    trace = conclude(pipeline, trace_id, question, method_name, tuple(rounds))
    yield Finished(trace)
    return trace


def _charged(round_: Round, replies: list[Reply]) -> Round:
    return replace(round_, cost=sum((reply.cost for reply in replies), round_.cost))
