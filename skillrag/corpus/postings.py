"""The BM25 score of each term in each passage.

These are bm25s's own numbers, bit for bit. It builds them a passage at a time, which for a million
passages takes too long and too much memory.
"""

import math
from array import array
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from skillrag.corpus.subwords import MARK, subwords
from skillrag.corpus.terms import terms

_REMEMBERED_WORDS = 3_000_000
_LONGEST_REMEMBERED = 30
_BLOCK = 1_000_000


class _Vocabulary(dict[str, int]):
    def __missing__(self, term: str) -> int:
        self[term] = column = len(self)
        return column


class _Columns(dict[str, tuple[int, ...]]):
    """The columns of each run of text between spaces. No term reaches across a space."""

    def __init__(self, vocabulary: dict[str, int], with_subwords: bool) -> None:
        self._column_of = vocabulary.__getitem__
        self._subword_column_of = cache(lambda subword: vocabulary[MARK + subword])
        self._with_subwords = with_subwords

    def __missing__(self, word: str) -> tuple[int, ...]:
        columns = tuple(map(self._column_of, terms(word)))
        if self._with_subwords and (inside := subwords(word)):
            columns += tuple(map(self._subword_column_of, inside))
        if len(word) <= _LONGEST_REMEMBERED and len(self) < _REMEMBERED_WORDS:
            self[word] = columns
        return columns


def postings(
    texts: Iterable[str], k1: float, b: float, with_subwords: bool = False
) -> tuple[dict[str, int], dict[str, Any]]:
    """Each term's column, and the scores as bm25s keeps them: a compressed sparse column matrix."""
    vocabulary = _Vocabulary()
    matrix, lengths = _counts(texts, vocabulary, with_subwords)
    held = np.diff(matrix.indptr)
    distinct, which = np.unique(held, return_inverse=True)
    idfs = np.array([idf(int(each), len(lengths)) for each in distinct], dtype=np.float32)
    scores = np.repeat(idfs[which], held)
    damping = k1 * ((1 - b) + b * lengths / (lengths.mean() if lengths.any() else 1))
    for start in range(0, len(scores), _BLOCK):
        block = slice(start, start + _BLOCK)
        counts = matrix.data[block]
        scores[block] = scores[block] * (counts / (damping[matrix.indices[block]] + counts))
    parts = {"data": scores, "indices": matrix.indices, "indptr": matrix.indptr}
    return dict(vocabulary), parts | {"num_docs": len(lengths)}


def idf(held: int, passages: int) -> float:
    """Lucene's, which stays positive where Okapi's is zero or less in a tiny collection."""
    return math.log(1 + (passages - held + 0.5) / (held + 0.5))


def _counts(texts: Iterable[str], vocabulary: dict[str, int], with_subwords: bool) -> Any:
    from scipy.sparse import csr_matrix

    columns, ends, columns_of = array("i"), [0], _Columns(vocabulary, with_subwords)
    for text in texts:
        columns.extend(chain.from_iterable(map(columns_of.__getitem__, text.split())))
        ends.append(len(columns))
    del columns_of
    ones, shape = np.ones(len(columns), dtype=np.float32), (len(ends) - 1, len(vocabulary))
    matrix = csr_matrix((ones, np.frombuffer(columns, np.intc), ends), shape).tocsc()
    matrix.sum_duplicates()
    # A passage's length is its number of terms, so that subwords change no term's score.
    is_term = np.fromiter((term[:1] != MARK for term in vocabulary), np.float32, len(vocabulary))
    return matrix, (matrix @ is_term).astype(np.int64)
