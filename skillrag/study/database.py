"""Versioned SQLite files whose failures read as clear errors."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from skillrag.errors import SkillRagError
from skillrag.home import check_format


class Database:
    """Each transaction has its own connection, so any thread or process may use one."""

    def __init__(self, path: Path, what: str, version: int, read_only: bool = False) -> None:
        self.path, self._what, self._version = path, what, version
        self._address = path.absolute().as_uri() + ("?immutable=1" if read_only else "")

    def create(self, schema: str) -> None:
        """Make the file if it is absent. Its tables and version appear together or not at all."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in schema.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {self._version}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            check_format(found, self._version, self._what)
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # The rollback journal, unlike WAL, lets a reader in while the disk is full.
        try:
            with (
                closing(sqlite3.connect(self._address, timeout=60, uri=True)) as connection,
                connection,
            ):
                yield connection
        except sqlite3.OperationalError as error:
            raise SkillRagError(
                f"{self._what} could not be read or written ({error}). What was finished is kept: "
                f"check the free space and permissions at {self.path.parent}, then run this again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise SkillRagError(f"{self._what} is damaged ({error}): {self.path}") from error


def to_blob(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def from_blob(blob: bytes) -> np.ndarray:
    return np.asarray(np.load(io.BytesIO(blob), allow_pickle=False))
