"""Retrieval by the cosine between a query's vector and every passage's."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from skillrag.corpus.bm25 import Mask, Ranking, searched_text, top
from skillrag.corpus.collection import Collection
from skillrag.retrieval import encoders
from skillrag.retrieval.encoders import Encoder
from skillrag.retrieval.retriever import RankerSpec
from skillrag.retrieval.vectors import VectorStore
from skillrag.settings import Settings
from skillrag.tasks import Progress, Report
from skillrag.trace import Passage

# What a stop can lose, and how often progress moves.
_STEP = 128
_MEASURED_AT_ONCE = 2_000


class Dense:
    def __init__(self, passages: Sequence[Passage], encoder: Encoder, report: Report) -> None:
        self._encoder = encoder
        with closing(VectorStore(encoder.key)) as store:
            self._vectors = _vectors(passages, encoder, store, report)

    def rank(self, query: str, depth: int, within: Mask = None) -> Ranking:
        return top(self._vectors @ self._encoder.query(query), depth, within)


def _vectors(
    passages: Sequence[Passage], encoder: Encoder, store: VectorStore, report: Report
) -> NDArray[np.float32]:
    vectors = np.empty((len(passages), encoder.size), dtype=np.float32)

    def is_stored(position: int, text: str) -> bool:
        vector = store.get(text, encoder.size)
        if vector is not None:
            vectors[position] = vector
        return vector is not None

    lengths: dict[int, int] = {}
    unstored = (pair for pair in enumerate(map(searched_text, passages)) if not is_stored(*pair))
    while some := dict(islice(unstored, _MEASURED_AT_ONCE)):
        if lengths:
            report(Progress("Sorting by length", min(some), len(passages), "passages"))
        lengths.update(zip(some, encoder.lengths(list(some.values())), strict=True))
    # Like lengths waste little on padding. Longest first, so the time left is never understated.
    missing = sorted(lengths, key=lambda position: -lengths[position])
    for start in range(0, len(missing), _STEP):
        done = len(passages) - len(missing) + start
        report(Progress("Embedding", done, len(passages), "passages"))
        texts = {at: searched_text(passages[at]) for at in missing[start : start + _STEP]}
        # A twin passage, or another process, may have stored some of them since.
        if new := {at: text for at, text in texts.items() if not is_stored(at, text)}:
            vectors[list(new)] = store.put(list(new.values()), encoder.passages(list(new.values())))
    if missing:
        report(Progress("Embedding", len(passages), len(passages), "passages"))
    return vectors


def embedded(collection: Collection, settings: Settings, report: Report) -> Dense:
    load = encoders.encoder if collection.with_prefixes else encoders.encoder_without_prefixes
    encoder = load(settings.encoder, report)
    return collection.cached(encoder, lambda: Dense(collection.passages, encoder, report))


RANKER = RankerSpec(3, embedded, uses_encoder=True)
