"""Passage vectors on disk: a file for each encoder, shared by all collections."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from skillrag.errors import SkillRagError, one_line
from skillrag.home import check_format, home

FORMAT = 1
_NUMBER = np.dtype("<f2")
_WAIT_SECONDS = 60


class VectorStore:
    """A vector is filed under a digest of its text, so no text is embedded twice."""

    def __init__(self, encoder_key: str) -> None:
        self._path = home() / "vectors" / f"{encoder_key}.sqlite"
        with self._explained():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._path, timeout=_WAIT_SECONDS)
            try:
                self._begin()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def get(self, text: str, size: int) -> NDArray[np.float16] | None:
        with self._explained():
            query = "SELECT vector FROM vectors WHERE digest = ?"
            rows = self._connection.execute(query, [_digest(text)]).fetchall()
        is_whole = rows and len(rows[0][0]) == size * _NUMBER.itemsize
        return np.frombuffer(rows[0][0], _NUMBER) if is_whole else None

    def put(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> NDArray[np.float16]:
        """Returns the vectors as stored, so that a first search ranks as later ones will."""
        stored = vectors.astype(_NUMBER)
        rows = zip(map(_digest, texts), (vector.tobytes() for vector in stored), strict=True)
        with self._explained(), self._connection:
            self._connection.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
        return stored

    def _begin(self) -> None:
        if found := self._connection.execute("PRAGMA user_version").fetchone()[0]:
            check_format(found, FORMAT, f"The vector file {self._path}")
            return
        self._connection.executescript(
            "BEGIN IMMEDIATE;"
            "CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL);"
            f"PRAGMA user_version = {FORMAT}; COMMIT;"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise SkillRagError(
                f"Could not use the vectors in {self._path}: {one_line(error)}."
            ) from error
        except sqlite3.DatabaseError as error:
            raise SkillRagError(
                f"The vector file {self._path} is damaged: delete it and it is made again."
            ) from error


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
