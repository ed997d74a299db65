"""Advice on another system, from its logs. Only its owner can apply it."""

from collections.abc import Callable, Iterator

from skillrag.diagnosis import causes
from skillrag.diagnosis.advice import answering, retrieving
from skillrag.diagnosis.advice.finding import Advice, measured, untried
from skillrag.diagnosis.breakdown import Breakdown, Graded
from skillrag.diagnosis.required_passages import passages_seen
from skillrag.errors import SkillRagError
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.tasks import Report

_UNTRIED = {
    causes.SPLIT: (
        "Use larger chunks, or pass on each chunk's neighbours",
        "The answer ran on into a chunk that was not retrieved in {} wrong answers",
    ),
    causes.NOT_IN_PASSAGES: (
        "Look at retrieval first: import the log with its collection to see why it missed",
        "The passages lacked the support for {} wrong answers",
    ),
    causes.ANSWERED_ANYWAY: (
        "Let the system decline when its passages hold no answer",
        "The question had no answer in {} wrong answers",
    ),
}


def advice_on(
    found: Breakdown, encoders: bool, report: Report, warn: Callable[[str], None]
) -> list[Advice]:
    advice = [
        *retrieving.add_documents(found),
        *_second_search(found, "bm25", "a keyword search (BM25)", report),
        *answering.other_runs(found),
        *answering.stronger_model(found),
    ]
    try:
        advice += _second_search(found, "dense", "a search by meaning", report) if encoders else []
    except SkillRagError as error:
        warn(f"Could not try a search by meaning: {error}")
    return advice + [
        untried(change, problem, found, affected)
        for cause, (change, problem) in _UNTRIED.items()
        if (affected := found.surely_caused_by(cause))
    ]


def missed(found: Breakdown) -> list[Graded]:
    return found.surely_caused_by(causes.MISSED)


def _second_search(found: Breakdown, retriever: str, name: str, report: Report) -> Iterator[Advice]:
    if not found.collection or not (wrong := missed(found)):
        return
    searcher = open_retriever(found.collection, Settings(retriever=retriever), report)

    def reached(each: Graded) -> bool:
        seen = passages_seen(each.trace)
        hits = searcher.search(each.question.question, len(seen) or Settings.k)
        return each.required.met_by([*seen, *(hit.id for hit in hits)])

    gain = "Taking as many passages again, it finds the missing support for {}"
    yield measured(f"Add {name} beside your retriever", gain, wrong, reached)
