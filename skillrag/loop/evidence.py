"""Which passages are worth reading. A small model reads two far better than six."""

from collections.abc import Sequence

from skillrag.corpus.bm25 import passage_terms
from skillrag.corpus.terms import terms, title_parts
from skillrag.trace import Passage, Round

_CONSIDERED = 6


def on_subject(query: str, hits: Sequence[Passage], count: int) -> list[Passage]:
    """The best hit, then those titled after what the query names; with none such, the next best."""
    asked = set(terms(query))
    named = {hit: _named(hit, asked) for hit in hits[:_CONSIDERED]}
    fullest = [hit for hit, length in named.items() if 0 < length == max(named.values())]
    return list(dict.fromkeys([*hits[:1], *(fullest or hits)]))[:count]


def drawn_on(text: str, passages: Sequence[Passage]) -> list[Passage]:
    """The passage that holds most of the text's words, if any holds one."""
    written = set(terms(text))
    overlap = {passage: len(written.intersection(passage_terms(passage))) for passage in passages}
    return [max(overlap, key=overlap.__getitem__)] if any(overlap.values()) else []


def named_in(question: str, passages: Sequence[Passage]) -> list[Passage]:
    """The first two passages whose title the question names."""
    asked = set(terms(question))
    return [passage for passage in passages if _named(passage, asked)][:2]


def still_useful(question: str, failed: Round) -> list[Passage]:
    """Of a failed round's evidence: its first, what the question names, and what it drew on."""
    named = named_in(question, failed.passages)
    useful = {*failed.passages[:1], *named, *drawn_on(failed.text, failed.passages)}
    return [passage for passage in failed.passages if passage in useful]


def word_overlap(question: str, passages: Sequence[Passage]) -> float:
    """The share of the question's terms that some passage has."""
    asked = set(terms(question))
    held = {term for passage in passages for term in passage_terms(passage)}
    return len(asked & held) / max(len(asked), 1)


def _named(passage: Passage, asked: set[str]) -> int:
    """The number of terms in those of the passage's title and headings that are asked whole."""
    parts = title_parts(passage.title)
    return len({term for part in parts if asked.issuperset(part) for term in part})
