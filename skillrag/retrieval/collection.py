"""A searchable set of passages."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from threading import Lock

import numpy as np

from skillrag.errors import SkillRagError
from skillrag.progress import Report, silent
from skillrag.retrieval import encoders
from skillrag.retrieval.bm25 import Bm25, Mask, ReferenceBm25
from skillrag.retrieval.database import StoredPassages
from skillrag.retrieval.dense import Dense
from skillrag.retrieval.hybrid import Hybrid
from skillrag.retrieval.labels import labels_named, unknown_file
from skillrag.retrieval.links import Links
from skillrag.retrieval.listed import ListedPassages
from skillrag.retrieval.rerank import RERANK_DEPTH, reranked
from skillrag.retrieval.support import Resolver
from skillrag.settings import Settings
from skillrag.trace import Passage, Question


class Collection:
    def __init__(
        self, name: str, passages: StoredPassages | ListedPassages, bm25: Bm25, digest: str
    ) -> None:
        self.name, self.passages, self.bm25 = name, passages, bm25
        self.digest = digest
        """Changes whenever a passage does."""
        self._dense: dict[encoders.Encoder, Dense] = {}
        self._embedding = Lock()
        self._within = lru_cache(maxsize=8)(self._mask)

    @classmethod
    def in_memory(cls, name: str, passages: Sequence[Passage]) -> "Collection":
        return cls(name, ListedPassages(passages, name), Bm25.build(passages), digest_of(passages))

    def search(self, query: str, depth: int, settings: Settings | None = None) -> list[Passage]:
        """The best matches first; what does not match at all is left out.

        A deeper search only adds to the end of a shallower one.
        """
        settings = settings or Settings()
        within, ranker = self._within(settings.files), self._ranker(settings, silent)
        ranking = ranker.rank(query, max(depth, RERANK_DEPTH * settings.rerank), within)
        if settings.rerank and ranking:
            reranker = encoders.reranker(settings.encoder)
            ranking = reranked(query, ranking, self.passages, self.bm25, reranker)
        return [
            replace(self.passages[position], score=round(score, 4))
            for position, score in ranking[:depth]
        ]

    def prepare(self, settings: Settings, report: Report = silent) -> None:
        """Check the files, load models and embed now, which the first search would do unseen."""
        self._within(settings.files)
        self._ranker(settings, report)
        if settings.rerank:
            encoders.reranker(settings.encoder, report)

    def passage(self, id_: str) -> Passage | None:
        return self.passages.passage(id_)

    def files(self) -> dict[str, int]:
        """Each file's name in citations, and how many passages it gave."""
        return dict(self._files)

    def passages_of(self, label: str) -> list[Passage]:
        """A file's passages in reading order. Empty if there is no such file."""
        return self.passages.passages_of(label)

    def neighbours(self, id_: str) -> list[Passage]:
        """The passage before this one in its file and the one after, where they exist."""
        return self.passages.neighbours(id_)

    def resolved(
        self, questions: Sequence[Question], warn: Callable[[str], None] = lambda _: None
    ) -> list[Question]:
        """The questions with passage ids for support given as a file, page, title or quotation.

        Support that matches nothing stays as written, so it counts as missing, and `warn` is told.
        """
        resolver = self.resolver()
        found = [resolver.resolved(question) for question in questions]
        if notice := resolver.notice():
            warn(notice)
        return found

    def resolver(self) -> Resolver:
        return Resolver(self.passages, self.bm25, list(self._files))

    def _ranker(
        self, settings: Settings, report: Report
    ) -> Bm25 | ReferenceBm25 | Links | Dense | Hybrid:
        match settings.retriever:
            case "links":
                return self._links
            case "rank-bm25":
                return self._reference
            case "dense":
                return self._embedded(settings.encoder, report)
            case "hybrid":
                return Hybrid(self.bm25, self._embedded(settings.encoder, report))
        return self.bm25

    def _embedded(self, choice: str, report: Report) -> Dense:
        encoder = encoders.encoder(choice, report)
        if encoder not in self._dense:
            with self._embedding:
                if encoder not in self._dense:
                    self._dense[encoder] = Dense(self.passages, encoder, report)
        return self._dense[encoder]

    def _mask(self, names: tuple[str, ...]) -> Mask:
        if not names:
            return None
        labels: list[str] = []
        for name in names:
            if not (named := labels_named(name, self._files)):
                raise SkillRagError(unknown_file(name, self._files, self.name))
            labels += named
        within = np.zeros(len(self.passages), dtype=bool)
        within[self.passages.positions_of(labels)] = True
        return within

    @cached_property
    def _files(self) -> dict[str, int]:
        return self.passages.counts()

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
