"""Which passages a question needs, from its known support or else from its known answer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import terms
from skillrag.grading.scoring import normalise
from skillrag.ingest.chunks import last_sentence
from skillrag.trace import Passage, Question, Search, Trace

_CANDIDATES = 50
# An answer of this many terms is a paraphrase more often than a quotation.
_LONG_ANSWER = 4
_SHARE_OF_LONG_ANSWER = 0.75
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")

Alternatives = tuple[str, ...]
"""The ids of passages, any one of which will do."""


@dataclass(frozen=True)
class RequiredPassages:
    each: tuple[Alternatives, ...] = ()
    """Empty where nothing shows which passages matter."""
    answers: tuple[str, ...] = ()
    """The known answers whose presence in a passage means something."""
    absent: bool = False
    """The collection was searched, and lacks them."""
    straddled: tuple[str, ...] = ()
    """Two chunks, one after the other, that give the answer only together."""

    def met_by(self, ids: Iterable[str]) -> bool:
        return bool(self.each) and not self.unmet(ids)

    def unmet(self, ids: Iterable[str]) -> list[Alternatives]:
        present = set(ids)
        return [need for need in self.each if present.isdisjoint(need)]


def required_passages(
    question: Question, trace: Trace, collection: Collection | None
) -> RequiredPassages:
    seen = passages_seen(trace)
    answers = tuple(answer for answer in question.answers if _telling(answer, question.question))
    support = tuple(dict.fromkeys(question.support))
    lost = [
        id_ for id_ in support if collection and id_ not in seen and not collection.passage(id_)
    ]
    if support and not lost:
        return _from_support(support, answers, collection)
    # A chunk's id changes with its text, so support that has gone may live on under another.
    by_answer = _from_answers(question, answers, trace, collection)
    if lost and (len(support) > 1 or not by_answer.each):
        return RequiredPassages(tuple((id_,) for id_ in lost), answers, absent=True)
    return by_answer


def passages_seen(trace: Trace) -> dict[str, Passage]:
    """Every passage whose text the trace holds."""
    found = [passage for search in searches(trace) for passage in search.passages]
    return {each.id: each for each in [*found, *(p for r in trace.rounds for p in r.passages)]}


def searches(trace: Trace) -> list[Search]:
    return [step for round_ in trace.rounds for step in round_.steps if isinstance(step, Search)]


def holds(text: str, answers: Sequence[str]) -> bool:
    """Whether the text has one of the answers in whole words, or most words of a long one."""
    return any(_holds(text, answer) for answer in answers)


def whole_text(passage: Passage) -> str:
    return f"{passage.title} {passage.text}{passage.cut}"


def continuations(passage: Passage, collection: Collection) -> list[Passage]:
    """The chunks next to this one in the same running text. The next row of a table is not."""
    return [
        other
        for other in collection.neighbours(passage.id)
        if other.title == passage.title
        and (other.source == passage.source or ", page " in other.source)
    ]


def _from_support(
    support: tuple[str, ...], answers: tuple[str, ...], collection: Collection | None
) -> RequiredPassages:
    """Support that lacks the answer also needs the next chunk, if the answer runs into it."""
    each = tuple((id_,) for id_ in support)
    if collection and answers:
        passages = list(filter(None, map(collection.passage, support)))
        if not any(holds(whole_text(passage), answers) for passage in passages):
            for ids in _straddled(passages, answers, collection):
                more = tuple((id_,) for id_ in ids if id_ not in support)
                return RequiredPassages(each + more, answers, straddled=ids)
    return RequiredPassages(each, answers)


def _from_answers(
    question: Question, answers: tuple[str, ...], trace: Trace, collection: Collection | None
) -> RequiredPassages:
    if not answers:
        return RequiredPassages()
    candidates = passages_seen(trace)
    if collection:
        ranked = {id_: None for search in searches(trace) for id_ in search.ranking}
        queries = [query for each in answers for query in (f"{question.question} {each}", each)]
        hits = [hit for query in queries for hit in collection.search(query, _CANDIDATES)]
        for passage in [*hits, *filter(None, map(collection.passage, ranked))]:
            candidates.setdefault(passage.id, passage)
    if holders := [id_ for id_, each in candidates.items() if holds(whole_text(each), answers)]:
        return RequiredPassages((tuple(holders),), answers)
    if not collection:
        return RequiredPassages((), answers)
    for ids in _straddled(filter(None, map(collection.passage, candidates)), answers, collection):
        return RequiredPassages(tuple((id_,) for id_ in ids), answers, straddled=ids)
    return RequiredPassages((), answers, absent=True)


def _straddled(
    passages: Iterable[Passage], answers: tuple[str, ...], collection: Collection
) -> Iterator[tuple[str, str]]:
    for passage in passages:
        for other in continuations(passage, collection):
            for first, second in ((passage, other), (other, passage)):
                rest = second.text.removeprefix(last_sentence(first.text))
                if holds(f"{first.text} {rest}", answers):
                    yield first.id, second.id


def _telling(answer: str, question: str) -> bool:
    """A passage that holds "yes", or a name from the question itself, proves nothing."""
    if normalise(answer) in ("yes", "no", "true", "false") or not _terms(answer):
        return False
    return not _quotes(question, answer)


def _holds(text: str, answer: str) -> bool:
    wanted = set(_terms(answer).split())
    if len(wanted) >= _LONG_ANSWER:
        held = wanted.intersection(_terms(text).split())
        # A paraphrase may change words, but not figures.
        figures = {term for term in wanted if any(map(str.isdigit, term))}
        if figures <= held and len(held) >= _SHARE_OF_LONG_ANSWER * len(wanted):
            return True
    return _quotes(text, answer)


def _quotes(text: str, answer: str) -> bool:
    if _CJK.search(answer):
        return normalise(answer).replace(" ", "") in normalise(text).replace(" ", "")
    return f" {_terms(answer)} " in f" {_terms(text)} "


@lru_cache(maxsize=4096)
def _terms(text: str) -> str:
    return " ".join(terms(text))
