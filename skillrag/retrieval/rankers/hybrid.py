"""Reciprocal rank fusion of BM25 and dense retrieval, which keeps exact codes first."""

import numpy as np
from numpy.typing import NDArray

from skillrag.corpus.bm25 import Bm25, Mask, Ranking, top
from skillrag.corpus.terms import codes
from skillrag.retrieval.rankers.dense import Dense, embedded
from skillrag.retrieval.retriever import RankerSpec

# The usual 60 buries what only one of the two finds, which is the point of having both.
_DAMPING = 2
_POOL = 1_000


class Hybrid:
    def __init__(self, bm25: Bm25, dense: Dense) -> None:
        self._bm25, self._dense = bm25, dense

    def rank(self, query: str, depth: int, within: Mask = None) -> Ranking:
        """A passage scores 1 if both put it first, and 1 more for each of the query's codes."""
        scores = codes_held(query, self._bm25)
        for ranker in (self._bm25, self._dense):
            positions = [position for position, _ in ranker.rank(query, _POOL, within)]
            scores[positions] += _DAMPING / (_DAMPING + np.arange(len(positions))) / 2
        return top(scores, depth, within)


def codes_held(query: str, bm25: Bm25) -> NDArray[np.float64]:
    """How many of the query's codes each passage holds. To an encoder, SQ7742X is SQ7742K."""
    held = np.zeros(len(bm25))
    for code in codes(query):
        held[bm25.holders(code)] += 1
    return held


RANKER = RankerSpec(4, lambda it, *rest: Hybrid(it.bm25, embedded(it, *rest)), uses_encoder=True)
