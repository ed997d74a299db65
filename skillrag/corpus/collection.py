"""A searchable set of passages."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from skillrag.corpus.bm25 import Bm25, Mask, Ranking
from skillrag.corpus.changes import is_earlier
from skillrag.corpus.database import StoredPassages
from skillrag.corpus.filters import MetadataIndex
from skillrag.corpus.labels import labels_named, unknown_file
from skillrag.corpus.listed import ListedPassages
from skillrag.corpus.subwords import TERMS_VERSION
from skillrag.corpus.support import Resolver
from skillrag.errors import SkillRagError
from skillrag.ingest.chunks import DEFAULT_CHUNKING, Chunking
from skillrag.settings import EXTERNAL, Settings
from skillrag.trace import Passage, Question

_Built = TypeVar("_Built")


class Collection:
    def __init__(
        self, name: str, passages: StoredPassages | ListedPassages, bm25: Bm25, digest: str
    ) -> None:
        self.name, self.passages, self.bm25 = name, passages, bm25
        self.digest = digest
        """Changes whenever a passage does."""
        self.within = lru_cache(maxsize=8)(self._mask)
        """Which passages are in these files or folders, and meet these conditions."""
        self.with_prefixes = True
        """Whether an encoder that wants `query:` and `passage:` gets them."""
        self._cache: dict[object, Any] = {}
        self._building: dict[object, Lock] = {}

    @classmethod
    def in_memory(cls, name: str, passages: Sequence[Passage], terms: int = 1) -> "Collection":
        """By default with the first search terms, on which the starter's study was recorded."""
        bm25 = Bm25.build(passages, terms)
        return cls(name, ListedPassages(passages, name), bm25, digest_of(passages))

    def as_of(self, terms: int, with_prefixes: bool) -> "Collection":
        """The same passages, searched as an earlier release did."""
        if (terms, with_prefixes) == (self.bm25.version, self.with_prefixes):
            return self
        earlier = copy.copy(self)
        earlier.bm25, earlier.with_prefixes = self.bm25.as_of(terms), with_prefixes
        earlier._cache, earlier._building = {}, {}
        return self.cached((terms, with_prefixes), lambda: earlier)

    def search(self, query: str, depth: int) -> list[Passage]:
        """A keyword search of all of it. `open_retriever` gives the search that settings choose."""
        return self.hits(self.bm25.rank(query, depth))

    def searched_with(self, settings: Settings) -> Settings:
        """The settings as a run on this collection records them."""
        if settings.retriever == EXTERNAL:
            raise SkillRagError(
                f"The collection {self.name!r} needs a built-in retriever. Your own works with "
                "ask, study, serve, search and recall."
            )
        return settings

    def term_statistics(self, question: str, evidence: Sequence[Passage]) -> Bm25:
        """An index that says how common the words of this question and its evidence are."""
        return self.bm25

    def holding_support(self, questions: Sequence[Question]) -> "Collection":
        """The passages among which to look for these questions' support."""
        return self

    def hits(self, ranking: Ranking) -> list[Passage]:
        return [replace(self.passages[at], score=round(score, 4)) for at, score in ranking]

    def cached(self, key: object, build: Callable[[], _Built]) -> _Built:
        """Something made from the passages, such as a retriever's index. It is built once."""
        with self._building.setdefault(key, Lock()):
            if key not in self._cache:
                self._cache[key] = build()
        return cast(_Built, self._cache[key])

    def passage(self, id_: str) -> Passage | None:
        return self.passages.passage(id_)

    def files(self) -> dict[str, int]:
        """Each file's name in citations, and how many passages it gave."""
        return dict(self._files)

    @property
    def chunking(self) -> Chunking:
        passages = self.passages
        return passages.chunking() if isinstance(passages, StoredPassages) else DEFAULT_CHUNKING

    def unread(self) -> dict[str, list[str]]:
        """By file, the parts that could not be read."""
        return self.passages.notes() if isinstance(self.passages, StoredPassages) else {}

    def outdated(self) -> str | None:
        """What indexing again would bring, if an earlier release indexed it."""
        if not isinstance(self.passages, StoredPassages):
            return None
        gains = []
        if any(map(is_earlier, self.passages.readings())):
            gains.append("read tables, code and metadata more faithfully")
        if self.passages.terms_version() < TERMS_VERSION:
            gains.append("let search find versions, parts of camelCase and more languages")
        if not gains:
            return None
        return (
            f"An earlier release indexed {self.name!r}. Indexing it again would "
            f"{', and '.join(gains)}. Finish any stopped study of it first, since its passages "
            "may change."
        )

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
        found = [
            resolver.resolved(question) for question in self.with_sources_as_support(questions)
        ]
        if notice := resolver.notice():
            warn(notice)
        return found

    def with_sources_as_support(self, questions: Sequence[Question]) -> list[Question]:
        """A `source` is the support of a question that has none, if it is an id or a file here."""
        sources = {each.source for each in questions if each.source and not each.support}
        known = {
            source
            for source in sources
            if self.passage(source)
            or ("." in source and labels_named(source.partition(",")[0], self._files))
            or ("." in source and self.metadata().has("source", source))
        }
        return [
            replace(each, support=(each.source,))
            if each.source in known and not (each.support or each.unanswerable)
            else each
            for each in questions
        ]

    def resolver(self) -> Resolver:
        return Resolver(self.passages, self.bm25, list(self._files))

    def metadata(self) -> MetadataIndex:
        rows, size = self.passages.metadata, len(self.passages)
        return self.cached(MetadataIndex, lambda: MetadataIndex(rows(), size, self.name))

    def _mask(self, names: tuple[str, ...], where: tuple[str, ...] = ()) -> Mask:
        if not where:
            return self._in_files(names) if names else None
        within = self.metadata().mask(where)
        if names:
            within &= self._in_files(names)
        if not within.any():
            raise SkillRagError(
                f"No passage of {self.name!r} meets all of these: {', '.join(where + names)}."
            )
        return within

    def _in_files(self, names: tuple[str, ...]) -> NDArray[np.bool_]:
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


def digest_of(passages: Iterable[Passage]) -> str:
    digest = hashlib.sha256()
    for passage in passages:
        digest.update(f"{passage.id}\0{passage.title}\0{passage.text}\0".encode())
    return digest.hexdigest()[:16]
