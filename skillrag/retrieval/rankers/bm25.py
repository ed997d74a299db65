"""The collection's own keyword index."""

from skillrag.retrieval.retriever import RankerSpec

RANKER = RankerSpec(0, lambda collection, *_: collection.bm25)
