"""BM25 on rank-bm25: the slow reference."""

from collections.abc import Iterable

import numpy as np

from skillrag.corpus.bm25 import Mask, Ranking, best_of, passage_terms
from skillrag.corpus.terms import terms
from skillrag.retrieval.retriever import RankerSpec
from skillrag.trace import Passage


class ReferenceBm25:
    def __init__(self, passages: Iterable[Passage]) -> None:
        from rank_bm25 import BM25Okapi

        self._index = BM25Okapi([passage_terms(passage) for passage in passages])

    def rank(self, query: str, depth: int, within: Mask = None) -> Ranking:
        wanted = terms(query)
        # A match can score zero or less here, so the score cannot say what matched.
        matches = [
            position
            for position, counts in enumerate(self._index.doc_freqs)
            if any(term in counts for term in wanted) and (within is None or within[position])
        ]
        return best_of(self._index.get_scores(wanted), np.array(matches, dtype=np.intp), depth)


RANKER = RankerSpec(
    1, lambda it, *_: it.cached(ReferenceBm25, lambda: ReferenceBm25(it.passages)), compared=False
)
