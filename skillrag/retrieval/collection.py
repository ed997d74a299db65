"""A searchable set of passages."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from skillrag.retrieval.bm25 import Bm25, ReferenceBm25
from skillrag.retrieval.links import Links
from skillrag.settings import Settings
from skillrag.trace import Passage


class Collection:
    def __init__(self, name: str, passages: Sequence[Passage], bm25: Bm25, digest: str) -> None:
        self.name, self.passages, self.bm25 = name, passages, bm25
        self.digest = digest
        """Changes whenever a passage does."""

    @classmethod
    def in_memory(cls, name: str, passages: Sequence[Passage]) -> "Collection":
        return cls(name, passages, Bm25.build(passages), digest_of(passages))

    def search(self, query: str, depth: int, settings: Settings | None = None) -> list[Passage]:
        """The best matches first; what does not match at all is left out."""
        return [
            replace(self.passages[position], score=round(score, 4))
            for position, score in self._ranker((settings or Settings()).retriever).rank(
                query, depth
            )
        ]

    def _ranker(self, retriever: str) -> Bm25 | ReferenceBm25 | Links:
        if retriever == "links":
            return self._links
        return self._reference if retriever == "rank-bm25" else self.bm25

    @cached_property
    def _links(self) -> Links:
        return Links(self.passages, self.bm25)

    @cached_property
    def _reference(self) -> ReferenceBm25:
        return ReferenceBm25(self.passages)


def digest_of(passages: Iterable[Passage]) -> str:
    digest = hashlib.sha256()
    for passage in passages:
        digest.update(f"{passage.id}\0{passage.title}\0{passage.text}\0".encode())
    return digest.hexdigest()[:16]
