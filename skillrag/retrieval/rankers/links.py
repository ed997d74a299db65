"""BM25, plus the passages whose titles its top hits mention: a light document graph."""

from collections.abc import Iterator, Sequence

from skillrag.corpus.bm25 import Bm25, Mask, Ranking, top
from skillrag.corpus.terms import terms, title_parts
from skillrag.retrieval.retriever import RankerSpec
from skillrag.trace import Passage

_SOURCES = 3
# A linked passage scores a share of its source plus some of its own, and never passes its source.
_INHERITED = 0.8
_OWN = 0.3
_NAMED_BONUS = 0.3
_LONGEST_TITLE = 12
_PER_TITLE = 2


class Links:
    def __init__(self, passages: Sequence[Passage], bm25: Bm25) -> None:
        self._passages, self._bm25 = passages, bm25
        self._titled: dict[tuple[str, ...], list[int]] = {}
        for position, passage in enumerate(passages):
            for title in title_parts(passage.title):
                self._titled.setdefault(title, []).append(position)

    def rank(self, query: str, depth: int, within: Mask = None) -> Ranking:
        own = self._bm25.scores(query)
        if within is not None:
            own = own * within
        scores = own.copy()

        def mentioned(text: str) -> set[int]:
            # A long document has many chunks under one title; only its best are linked.
            return {
                position
                for positions in self._mentions(text)
                for position in sorted(positions, key=lambda each: -own[each])[:_PER_TITLE]
            }

        scores[list(mentioned(query))] += _NAMED_BONUS * own.max()
        for source, score in top(scores, _SOURCES, within):
            for position in mentioned(self._passages[source].text):
                linked = min(_INHERITED * score + _OWN * own[position], score * 0.999)
                scores[position] = max(scores[position], linked)
        return top(scores, depth, within)

    def _mentions(self, text: str) -> Iterator[list[int]]:
        """The passages under each title in the text. The longest title at a place wins."""
        found, start = terms(text), 0
        while start < len(found):
            ends = range(min(start + _LONGEST_TITLE, len(found)), start, -1)
            end = next((end for end in ends if tuple(found[start:end]) in self._titled), None)
            if end:
                yield self._titled[tuple(found[start:end])]
            start = end or start + 1


RANKER = RankerSpec(2, lambda it, *_: it.cached(Links, lambda: Links(it.passages, it.bm25)))
