"""Passage vectors on disk: a file for each encoder, shared by all collections."""

import hashlib
import sqlite3
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skillrag.storage.faults import Stored
from skillrag.storage.home import home

FORMAT = 1
_NUMBER = np.dtype("<f2")
_WAIT_SECONDS = 60
# Rounding to float16 moves a unit vector's squared length by less than half of this.
_ROUNDING = 0.002


class VectorStore:
    """A vector is filed under a digest of its text, so no text is embedded twice."""

    def __init__(self, encoder_key: str) -> None:
        path = home() / "vectors" / f"{encoder_key}.sqlite"
        self._stored = Stored("The vector file", path, "delete it and it is made again")
        with self._stored.accessing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=_WAIT_SECONDS)
            try:
                self._begin()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def get(self, text: str, size: int) -> NDArray[np.float32] | None:
        """None also for a damaged vector, which is no longer of unit length."""
        query = "SELECT vector FROM vectors WHERE digest = ? AND typeof(vector) = 'blob'"
        with self._stored.accessing():
            rows = self._connection.execute(query, [_digest(text)]).fetchall()
        if not rows or len(rows[0][0]) != size * _NUMBER.itemsize:
            return None
        vector = np.frombuffer(rows[0][0], _NUMBER).astype(np.float32)
        return vector if abs(np.vdot(vector, vector) - 1) < _ROUNDING else None

    def put(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> NDArray[np.float16]:
        """Returns the vectors as stored, so that a first search ranks as later ones will."""
        stored = vectors.astype(_NUMBER)
        rows = zip(map(_digest, texts), (vector.tobytes() for vector in stored), strict=True)
        with self._stored.accessing(), self._connection:
            self._connection.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
        return stored

    def _begin(self) -> None:
        if found := self._connection.execute("PRAGMA user_version").fetchone()[0]:
            self._stored.check_format(found, FORMAT)
            return
        self._connection.executescript(
            "BEGIN IMMEDIATE;"
            "CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL);"
            f"PRAGMA user_version = {FORMAT}; COMMIT;"
        )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
