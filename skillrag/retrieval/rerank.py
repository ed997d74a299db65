"""A cross-encoder's order for the top of any ranking."""

from collections.abc import Sequence

from skillrag.corpus.bm25 import Bm25, Ranking, searched_text
from skillrag.retrieval.encoders import Reranker
from skillrag.retrieval.rankers.hybrid import codes_held
from skillrag.trace import Passage

RERANK_DEPTH = 20


def reranked(
    query: str, ranking: Ranking, passages: Sequence[Passage], bm25: Bm25, reranker: Reranker
) -> Ranking:
    """Relevance from 0 to 1, plus 1 for each of the query's codes. The rest follow, scoring 0."""
    best = [position for position, _ in ranking[:RERANK_DEPTH]]
    scores = reranker.relevance(query, [searched_text(passages[position]) for position in best])
    scores = scores + codes_held(query, bm25)[best]
    ordered = sorted(zip(best, map(float, scores), strict=True), key=lambda hit: -hit[1])
    return ordered + [(position, 0.0) for position, _ in ranking[RERANK_DEPTH:]]
