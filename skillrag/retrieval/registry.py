"""The retrievers by name, and the one that some settings choose."""

from dataclasses import dataclass, replace
from importlib import import_module

from skillrag.corpus.bm25 import Bm25, Mask
from skillrag.corpus.collection import Collection
from skillrag.retrieval import encoders
from skillrag.retrieval.rerank import RERANK_DEPTH, reranked
from skillrag.retrieval.retriever import Ranker, RankerSpec, Retriever
from skillrag.settings import EXTERNAL, RETRIEVER_MODULES, Settings
from skillrag.tasks import Report, silent
from skillrag.trace import Passage

_found = {name: import_module(module).RANKER for name, module in RETRIEVER_MODULES.items()}

RETRIEVERS: dict[str, RankerSpec] = dict(sorted(_found.items(), key=lambda it: it[1].order))
DISTINCT = tuple(name for name, spec in RETRIEVERS.items() if spec.compared)
WITHOUT_ENCODER = tuple(name for name in DISTINCT if not RETRIEVERS[name].uses_encoder)


def open_retriever(
    collection: Collection, settings: Settings, report: Report = silent
) -> Retriever:
    """The first call for a collection may load models and embed it; later ones are quick."""
    settings = collection.searched_with(settings)
    if settings.retriever == EXTERNAL and not settings.rerank:
        return collection
    if settings.retriever == EXTERNAL:
        return _RerankedRetriever(collection, encoders.reranker(settings.encoder, report))
    within = collection.within(settings.files, settings.where)
    ranker = RETRIEVERS[settings.retriever].build(collection, settings, report)
    reranker = encoders.reranker(settings.encoder, report) if settings.rerank else None
    return _CollectionRetriever(collection, ranker, within, reranker)


def uses_encoder(settings: Settings) -> bool:
    return settings.rerank or is_dense(settings)


def is_dense(settings: Settings) -> bool:
    return settings.retriever != EXTERNAL and RETRIEVERS[settings.retriever].uses_encoder


@dataclass(frozen=True)
class _RerankedRetriever:
    """For the user's own retriever, whose passages no local index holds."""

    retriever: Retriever
    reranker: encoders.Reranker

    def search(self, query: str, depth: int) -> list[Passage]:
        if not (hits := self.retriever.search(query, max(depth, RERANK_DEPTH))):
            return []
        given = [(position, hit.score) for position, hit in enumerate(hits)]
        ranking = reranked(query, given, hits, Bm25.of_any(hits), self.reranker)
        return [replace(hits[at], score=round(score, 4)) for at, score in ranking[:depth]]


@dataclass(frozen=True)
class _CollectionRetriever:
    collection: Collection
    ranker: Ranker
    within: Mask
    reranker: encoders.Reranker | None

    def search(self, query: str, depth: int) -> list[Passage]:
        collection, reranker = self.collection, self.reranker
        ranking = self.ranker.rank(query, max(depth, RERANK_DEPTH * bool(reranker)), self.within)
        if reranker and ranking:
            ranking = reranked(query, ranking, collection.passages, collection.bm25, reranker)
        return collection.hits(ranking[:depth])
