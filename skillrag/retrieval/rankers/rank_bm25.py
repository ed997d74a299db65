"""BM25 on rank-bm25: the slow reference."""

from collections.abc import Callable, Iterable

import numpy as np

from skillrag.corpus.bm25 import Mask, Ranking, best_of, searched_text
from skillrag.corpus.subwords import query_subwords, subwords
from skillrag.corpus.terms import terms
from skillrag.retrieval.retriever import RankerSpec
from skillrag.trace import Passage


class ReferenceBm25:
    def __init__(self, passages: Iterable[Passage], version: int) -> None:
        from rank_bm25 import BM25Okapi

        self._with_subwords = version > 1
        self._index = BM25Okapi(
            [self._words(text, subwords) for text in map(searched_text, passages)]
        )

    def rank(self, query: str, depth: int, within: Mask = None) -> Ranking:
        wanted = self._words(query, lambda text: query_subwords(text, self._index.idf))
        # A match can score zero or less here, so the score cannot say what matched.
        matches = [
            position
            for position, counts in enumerate(self._index.doc_freqs)
            if any(term in counts for term in wanted) and (within is None or within[position])
        ]
        return best_of(self._index.get_scores(wanted), np.array(matches, dtype=np.intp), depth)

    def _words(self, text: str, inside: Callable[[str], list[str]]) -> list[str]:
        """It has no weights, so a subword counts as much as a term."""
        whole = terms(text)
        more = inside(text) if self._with_subwords else []
        return whole + [word for word in more if word not in whole]


RANKER = RankerSpec(
    1,
    lambda it, *_: it.cached(ReferenceBm25, lambda: ReferenceBm25(it.passages, it.bm25.version)),
    compared=False,
)
