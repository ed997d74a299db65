"""A collection's keyword index: BM25 on bm25s."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillrag.corpus.postings import idf, postings
from skillrag.corpus.terms import terms
from skillrag.errors import SkillRagError
from skillrag.trace import Passage

Ranking = list[tuple[int, float]]
"""Positions in the collection with their scores, best first."""
Mask = NDArray[np.bool_] | None
"""Which positions a search may return. None allows all."""


def passage_terms(passage: Passage) -> list[str]:
    return terms(searched_text(passage))


def searched_text(passage: Passage) -> str:
    return f"{passage.title}\n{passage.text}".strip()


class Bm25:
    def __init__(self, index: Any) -> None:
        self._index = index

    @classmethod
    def build(cls, passages: Iterable[Passage]) -> "Bm25":
        import bm25s

        index = bm25s.BM25(method="lucene")
        index.vocab_dict, index.scores = postings(map(searched_text, passages), index.k1, index.b)
        index.nonoccurrence_array = None
        if not index.vocab_dict:
            raise SkillRagError("There is nothing to index: no passage has a searchable word.")
        return cls(index)

    @classmethod
    def load(cls, folder: Path) -> "Bm25":
        import bm25s

        return cls(bm25s.BM25.load(folder, mmap=True, show_progress=False))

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
        known = [term for term in terms(query) if term in self._index.vocab_dict]
        if not known:
            return np.zeros(len(self))
        return np.asarray(self._index.get_scores(known))

    def holders(self, term: str) -> NDArray[np.integer]:
        """The positions of the passages that hold the term."""
        column, matrix = self._index.vocab_dict.get(term), self._index.scores
        start, stop = (0, 0) if column is None else matrix["indptr"][column : column + 2]
        return np.asarray(matrix["indices"][start:stop])

    def frequency(self, term: str) -> int:
        """How many passages hold the term."""
        return len(self.holders(term))

    def idf(self, term: str) -> float:
        return idf(self.frequency(term), len(self))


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
