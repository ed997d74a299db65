"""A collection's keyword index: BM25 on bm25s."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillrag.corpus.postings import idf, postings
from skillrag.corpus.subwords import MARK, query_subwords
from skillrag.corpus.terms import terms
from skillrag.errors import SkillRagError
from skillrag.trace import Passage

Ranking = list[tuple[int, float]]
"""Positions in the collection with their scores, best first."""
Mask = NDArray[np.bool_] | None
"""Which positions a search may return. None allows all."""

_SUBWORD_WEIGHT = 0.5


def passage_terms(passage: Passage) -> list[str]:
    return terms(searched_text(passage))


def searched_text(passage: Passage) -> str:
    return f"{passage.title}\n{passage.text}".strip()


class Bm25:
    def __init__(self, index: Any, version: int) -> None:
        self._index = index
        self.version = version
        """Which search terms it ranks by: see `TERMS_VERSION`."""

    @classmethod
    def build(cls, passages: Iterable[Passage], version: int = 1) -> "Bm25":
        built = cls.of_any(passages, version)
        if not built._index.vocab_dict:
            raise SkillRagError("There is nothing to index: no passage has a searchable word.")
        return built

    @classmethod
    def of_any(cls, passages: Iterable[Passage], version: int = 1) -> "Bm25":
        """As `build`, but there need be no passage, and no word in them."""
        import bm25s

        index = bm25s.BM25(method="lucene")
        texts = map(searched_text, passages)
        index.vocab_dict, index.scores = postings(texts, index.k1, index.b, version > 1)
        index.nonoccurrence_array = None
        return cls(index, version)

    @classmethod
    def load(cls, folder: Path, version: int) -> "Bm25":
        import bm25s

        return cls(bm25s.BM25.load(folder, mmap=True, show_progress=False), version)

    def as_of(self, version: int) -> "Bm25":
        """Ranks exactly as an index of that earlier version would."""
        return Bm25(self._index, min(version, self.version))

    def __len__(self) -> int:
        return int(self._index.scores["num_docs"])

    def save(self, folder: Path) -> None:
        self._index.save(folder, show_progress=False)
        # NumPy does not notice when the disk refuses the last bytes of an array.
        for path in folder.glob("*.npy"):
            try:
                np.load(path, mmap_mode="r")
            except (ValueError, EOFError) as error:
                raise OSError(f"{path.name} was cut short") from error

    def rank(self, query: str, depth: int, within: Mask = None) -> Ranking:
        return top(self.scores(query), depth, within)

    def scores(self, query: str) -> NDArray[np.floating]:
        asked = terms(query)
        known = [term for term in asked if term in self._index.vocab_dict]
        scores = np.asarray(self._index.get_scores(known)) if known else np.zeros(len(self))
        if self.version > 1:
            for word in dict.fromkeys([*asked, *query_subwords(query, self._index.vocab_dict)]):
                self._add_partial_matches(scores, word, word in asked)
        return scores

    def holders(self, term: str) -> NDArray[np.integer]:
        """The positions of the passages that hold the term."""
        return self._column(term, "indices")

    def frequency(self, term: str) -> int:
        """How many passages hold the term."""
        return len(self.holders(term))

    def idf(self, term: str) -> float:
        return idf(self.frequency(term), len(self))

    def _add_partial_matches(self, scores: NDArray[np.floating], word: str, is_term: bool) -> None:
        """Where the word is a subword of the query, or of the passage, or of both."""
        whole, inside = self.holders(word), self.holders(MARK + word)
        if is_term and not len(inside):
            return
        only_inside = ~np.isin(inside, whole, assume_unique=True)
        # A common word is no more telling for being rare inside other words.
        weight = _SUBWORD_WEIGHT * idf(len(whole) + int(only_inside.sum()), len(self))
        found = self._column(MARK + word, "data")[only_inside]
        scores[inside[only_inside]] += found * (weight / self.idf(MARK + word))
        if not is_term:
            scores[whole] += self._column(word, "data") * (weight / self.idf(word))

    def _column(self, term: str, part: str) -> NDArray[Any]:
        column, matrix = self._index.vocab_dict.get(term), self._index.scores
        start, stop = (0, 0) if column is None else matrix["indptr"][column : column + 2]
        return np.asarray(matrix[part][start:stop])


def top(scores: NDArray[np.floating], depth: int, within: Mask = None) -> Ranking:
    """The best of the passages that score above zero."""
    matches = scores > 0 if within is None else (scores > 0) & within
    return best_of(scores, np.flatnonzero(matches), depth)


def best_of(scores: NDArray[np.floating], matches: NDArray[np.intp], depth: int) -> Ranking:
    if len(matches) > depth:
        lowest = np.partition(scores[matches], -depth)[-depth]
        matches = matches[scores[matches] >= lowest]
    # A stable sort breaks ties by position, so a search always gives the same order.
    best = matches[np.argsort(-scores[matches], kind="stable")][:depth]
    return [(int(position), float(scores[position])) for position in best]
