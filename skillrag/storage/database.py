"""Versioned SQLite files whose failures read as clear errors."""

import io
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

import numpy as np

from skillrag.errors import SkillRagError
from skillrag.storage.faults import CHECKED_BYTES, Stored
from skillrag.storage.home import move_into_place, scratch_for

_WAIT_SECONDS = 60

_found_sound: set[tuple[Path, int]] = set()


class Database:
    """Each transaction has its own connection, so any thread or process may use one."""

    def __init__(
        self,
        path: Path,
        what: str,
        version: int,
        read_only: bool = False,
        remedy: str = "restore it from a copy, or move it away to start afresh",
    ) -> None:
        self.path, self._version = path, version
        self.stored = Stored(what, path, remedy)
        # Neither makes a missing file, so a late reader cannot bring back what was deleted.
        mode = "mode=ro&immutable=1" if read_only else "mode=rw"
        self._address = f"{sqlite_uri(path.absolute())}?{mode}"
        self._journal = path.with_name(f"{path.name}-journal")

    def create(
        self, schema: str, fill: Callable[[sqlite3.Connection], None] = lambda _: None
    ) -> bool:
        """Make the file if it is absent, and say if it was. It appears whole or not at all."""
        with self.stored.accessing():
            if self.path.exists():
                return False
            with scratch_for(self.path) as folder:
                if self.path.exists():
                    return False
                new = folder / "new"
                with closing(sqlite3.connect(new)) as connection, connection:
                    connection.executescript(
                        f"BEGIN; {schema}; PRAGMA user_version = {self._version}"
                    )
                    fill(connection)
                # SQLite would play a deleted file's journal back into its namesake.
                self._journal.unlink(missing_ok=True)
                move_into_place(new, self.path)
        return True

    def delete(self) -> None:
        with self.stored.accessing():
            self.path.unlink(missing_ok=True)
            self._journal.unlink(missing_ok=True)

    @contextmanager
    def transaction(self, thorough: bool = False) -> Iterator[sqlite3.Connection]:
        """The file is checked at a process's first use of it; a large one only if `thorough`."""
        # The rollback journal, unlike WAL, lets a reader in while the disk is full.
        with self.stored.accessing():
            if not self.path.exists():
                raise SkillRagError(f"{self.stored.what} at {self.path} has been deleted.")
            connection = sqlite3.connect(self._address, timeout=_WAIT_SECONDS, uri=True)
            with closing(connection), connection:
                (found,) = connection.execute("PRAGMA user_version").fetchone()
                self.stored.check_format(found, self._version)
                self._check(connection, thorough)
                yield connection

    def _check(self, connection: sqlite3.Connection, thorough: bool) -> None:
        status = self.path.stat()
        identity = self.path, status.st_ino
        if thorough or (identity not in _found_sound and status.st_size <= CHECKED_BYTES):
            if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                raise self.stored.damaged("it fails SQLite's integrity check")
            _found_sound.add(identity)


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a URI that names a server, so a network share's server goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def to_blob(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def from_blob(blob: bytes) -> np.ndarray:
    try:
        return np.asarray(np.load(io.BytesIO(blob), allow_pickle=False))
    except Exception as error:
        # The header is parsed as Python, which fails in many ways.
        raise ValueError("The bytes are not an array.") from error
