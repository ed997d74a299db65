"""From the spans of one trace to the answers that it holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from skillrag.errors import SkillRagError
from skillrag.ingest.logs.answers import LoggedAnswer, Retrieval
from skillrag.trace import Message, Passage

Kind = Literal["retriever", "reranker", "search", "llm", "other"]
"""A `search` is a tool call or a plain span that seems to have retrieved something."""
_UNNAMED = ("", "unknown")


@dataclass(frozen=True, eq=False)
class Span:
    """What matters of one step in a traced request."""

    trace: str
    id: str
    parent: str
    start: str
    """Sorts by time."""
    kind: Kind
    question: str = ""
    history: tuple[Message, ...] = ()
    answer: str = ""
    passages: tuple[Passage, ...] = ()
    model: str = ""
    session: str = ""
    reference: str = ""


def requests_in(spans: Sequence[Span]) -> list[list[Span]]:
    """The spans of each question in a trace, outer ones first. Most traces hold one question."""
    by_id = {span.id: span for span in sorted(spans, key=lambda span: span.start)}
    children = defaultdict(list)
    for span in by_id.values():
        children[span.parent if span.parent in by_id else None].append(span)

    def below(span: Span) -> list[Span]:
        return [span, *(it for child in children[span.id] for it in below(child))]

    def asked(parent: str | None) -> Iterator[list[Span]]:
        # The root may carry nothing, and hold a whole session.
        for span in children[parent]:
            yield from [below(span)] if span.question else asked(span.id)

    whole, parts = [it for root in children[None] for it in below(root)], list(asked(None))
    searching = [part for part in parts if _retrievals(part)]
    if not any(span.kind == "llm" for span in whole):
        return searching or [whole]
    return [part for part in searching if any(it.kind == "llm" for it in part)] or [whole]


def span_answer(spans: Sequence[Span], place: str, id_: str) -> LoggedAnswer:
    if not (retrievals := _retrievals(spans)):
        raise SkillRagError(f"{place} has no retrieval step.")
    calls = sorted((span for span in spans if span.kind == "llm"), key=lambda span: span.start)
    outer = spans[0]
    # Where the outer span is silent, the model's input is a whole prompt and no question.
    asked = outer if outer.question else retrievals[0]
    is_request = outer.question and outer not in retrievals
    answers = [outer.answer] * bool(is_request) + [call.answer for call in reversed(calls)]
    return LoggedAnswer(
        place=place,
        id=id_,
        question=" ".join(asked.question.split()),
        retrievals=tuple(Retrieval(it.question, it.passages) for it in retrievals),
        answer=next(filter(None, answers), ""),
        references=tuple(filter(None, [outer.reference])),
        history=next((span.history for span in [outer, *calls] if span.history), ()),
        writer=next((call.model for call in reversed(calls) if call.model not in _UNNAMED), ""),
        session=next((span.session for span in spans if span.session), ""),
    )


def _retrievals(spans: Sequence[Span]) -> list[Span]:
    """Those whose passages reached the model: after reranking, and the outer of nested ones."""
    parents = {span.id: span.parent for span in spans}
    for kind in ("reranker", "retriever", "search"):
        found = {span.id: span for span in spans if span.kind == kind}
        filled = {id_: span for id_, span in found.items() if span.passages}
        if chosen := filled or (found if kind == "retriever" else {}):
            return [it for it in chosen.values() if chosen.keys().isdisjoint(_above(it, parents))]
    return []


def _above(span: Span, parents: dict[str, str]) -> Iterator[str]:
    parent = span.parent
    while parent in parents:
        yield parent
        parent = parents[parent]
