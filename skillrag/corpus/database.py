"""The SQLite file of one version of a collection: its files and their passages."""

import json
import shutil
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from threading import Lock
from typing import Any, overload

from skillrag.corpus.versions import stored_at
from skillrag.errors import SkillRagError
from skillrag.ingest.chunks import Chunking
from skillrag.ingest.counting import check_count
from skillrag.storage.database import sqlite_uri
from skillrag.trace import Metadata, Passage

_FILE = "passages.sqlite"
_BATCH = 2_000
_BETWEEN = """positions JOIN passages USING (row)
    WHERE position > ? AND position <= ? ORDER BY position"""

# Files may share a passage. Each keeps its own row, so that removing one leaves it to the others,
# and `positions` lists it once, in the order of the BM25 index.
_SCHEMA = """
CREATE TABLE files (path TEXT NOT NULL UNIQUE, label TEXT NOT NULL UNIQUE,
    stamp TEXT NOT NULL, sha256 TEXT NOT NULL, file INTEGER PRIMARY KEY);
CREATE TABLE passages (row INTEGER PRIMARY KEY, file INTEGER NOT NULL,
    id TEXT NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL, source TEXT NOT NULL);
CREATE INDEX passages_by_id ON passages (id);
CREATE INDEX passages_by_file ON passages (file);
CREATE TABLE positions (position INTEGER PRIMARY KEY, row INTEGER NOT NULL);
CREATE TABLE summary (digest TEXT NOT NULL);
"""
# What format 2 added, with the value that stands for each in a collection of format 1.
_ADDED = {
    "passages": {"metadata": "''"},
    "files": {"reading": "''", "notes": "'[]'"},
    "summary": {"terms": "1", "chunk_size": "600", "chunk_overlap": "160"},
}


@dataclass(frozen=True)
class StoredFile:
    path: Path
    label: str
    """Its name in citations."""
    stamp: str
    """Its size and times, which tell that it is unchanged without reading it."""
    sha256: str
    reading: str = ""
    """The readers' version and the chunking that it was read with."""


class StoredPassages(Sequence[Passage]):
    """Passages fetched when asked for. Any thread may ask."""

    def __init__(self, version: Path) -> None:
        self._stored = stored_at(version.parent)
        # One connection, opened now, outlives the deletion of its file by a later update.
        self._connection = sqlite3.connect(
            f"{sqlite_uri(version / _FILE)}?mode=ro&immutable=1", uri=True, check_same_thread=False
        )
        self.close = weakref.finalize(self, self._connection.close)
        self._lock = Lock()
        is_old = not self._query("PRAGMA user_version")[0][0]
        self._added = {
            name: default if is_old else name
            for columns in _ADDED.values()
            for name, default in columns.items()
        }
        self._count: int = self._query("SELECT coalesce(max(position), 0) FROM positions")[0][0]

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Passage: ...
    @overload
    def __getitem__(self, index: slice) -> list[Passage]: ...
    def __getitem__(self, index: int | slice) -> Passage | list[Passage]:
        chosen = range(self._count)[index]
        if isinstance(chosen, int):
            return self._between(chosen, chosen + 1)[0]
        if chosen.step == 1:
            return self._between(chosen.start, chosen.stop)
        return [self[position] for position in chosen]

    def __iter__(self) -> Iterator[Passage]:
        for start in range(0, self._count, _BATCH):
            yield from self._between(start, start + _BATCH)

    def digest(self) -> str:
        return str(self._query("SELECT digest FROM summary")[0][0])

    def terms_version(self) -> int:
        return int(self._query(f"SELECT {self._added['terms']} FROM summary")[0][0])

    def chunking(self) -> Chunking:
        columns = f"{self._added['chunk_size']}, {self._added['chunk_overlap']}"
        return Chunking(*self._query(f"SELECT {columns} FROM summary")[0])

    def notes(self) -> dict[str, list[str]]:
        """By file, what could not be read of it."""
        column = self._added["notes"]
        rows = self._query(f"SELECT label, {column} FROM files WHERE {column} != '[]'")
        return {label: json.loads(notes) for label, notes in sorted(rows)}

    def readings(self) -> list[str]:
        rows = self._query(f"SELECT DISTINCT {self._added['reading']} FROM files")
        return [reading for (reading,) in rows]

    def metadata(self) -> Iterator[tuple[int, Metadata]]:
        """By position, for the passages that have any. A shared one has that of each file."""
        column = self._added["metadata"]
        for start in range(0, self._count, _BATCH):
            rows = self._query(
                f"SELECT position - 1, {column} FROM (SELECT position, id FROM positions "
                "JOIN passages USING (row) WHERE position > ? AND position <= ?) "
                f"JOIN passages USING (id) WHERE {column} != ''",
                start,
                start + _BATCH,
            )
            yield from ((position, self._pairs(text)) for position, text in rows)

    def files(self) -> list[StoredFile]:
        columns = f"path, label, stamp, sha256, {self._added['reading']}"
        rows = self._query(f"SELECT {columns} FROM files ORDER BY label")
        return [StoredFile(Path(path), *rest) for path, *rest in rows]

    def passage(self, id_: str) -> Passage | None:
        found = self._passages("passages JOIN files USING (file) WHERE id = ? ORDER BY label", id_)
        return found[0] if found else None

    def counts(self) -> dict[str, int]:
        return dict(
            self._query(
                "SELECT label, count(*) FROM files JOIN passages USING (file) "
                "GROUP BY label ORDER BY label"
            )
        )

    def passages_of(self, label: str) -> list[Passage]:
        return self._passages(
            "passages JOIN files USING (file) WHERE label = ? ORDER BY row", label
        )

    def positions_of(self, labels: Sequence[str]) -> list[int]:
        # By id, because a passage that files share has its position under only one of them.
        rows = self._query(
            "SELECT position - 1 FROM positions JOIN passages USING (row) WHERE id IN "
            "(SELECT id FROM passages JOIN files USING (file) "
            "WHERE label IN (SELECT value FROM json_each(?)))",
            json.dumps(list(labels)),
        )
        return [position for (position,) in rows]

    def neighbours(self, id_: str) -> list[Passage]:
        place = self._query(
            "SELECT file, row FROM passages JOIN files USING (file) WHERE id = ? ORDER BY label",
            id_,
        )
        return [
            passage
            for side in ("row < ? ORDER BY row DESC", "row > ? ORDER BY row")
            for file, row in place[:1]
            for passage in self._passages(f"passages WHERE file = ? AND {side} LIMIT 1", file, row)
        ]

    def _between(self, start: int, stop: int) -> list[Passage]:
        return self._passages(_BETWEEN, start, stop)

    def _passages(self, clauses: str, *values: int | str) -> list[Passage]:
        columns = f"id, title, text, source, {self._added['metadata']}"
        rows = self._query(f"SELECT {columns} FROM {clauses}", *values)
        return [
            Passage(id_, title, text, source=source, metadata=self._pairs(metadata))
            for id_, title, text, source, metadata in rows
        ]

    def texts(self) -> Iterator[Passage]:
        """Every passage's id, title and text alone, which is all that indexing reads."""
        for start in range(0, self._count, _BATCH):
            rows = self._query(f"SELECT id, title, text FROM {_BETWEEN}", start, start + _BATCH)
            yield from starmap(Passage, rows)

    def _pairs(self, stored: str) -> Metadata:
        if not stored:
            return ()
        with self._stored.parsing("a passage's metadata"):
            return tuple((key, value) for key, value in json.loads(stored))

    def _query(self, sql: str, *values: int | str) -> list[Any]:
        with self._lock, self._stored.accessing():
            return self._connection.execute(sql, values).fetchall()


class Draft:
    """The next version's database, begun as a copy of the last one's."""

    def __init__(self, version: Path, previous: Path | None) -> None:
        if previous:
            shutil.copyfile(previous / _FILE, version / _FILE)
        self._connection = sqlite3.connect(version / _FILE, isolation_level=None)
        # No one reads a draft, and a failed one is thrown away, so it needs no journal on disk.
        self._connection.executescript(
            "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -200000;" + ("" if previous else _SCHEMA)
        )
        run = self._connection.execute
        if not run("PRAGMA user_version").fetchone()[0]:
            for table, columns in _ADDED.items():
                for name, default in columns.items():
                    run(f"ALTER TABLE {table} ADD COLUMN {name} NOT NULL DEFAULT {default}")
            run("PRAGMA user_version = 2")

    def close(self) -> None:
        self._connection.close()

    def remove(self, path: Path) -> None:
        run = self._connection.execute
        run(
            "DELETE FROM passages WHERE file = (SELECT file FROM files WHERE path = ?)", [str(path)]
        )
        run("DELETE FROM files WHERE path = ?", [str(path)])

    def restamp(self, file: StoredFile) -> None:
        self._connection.execute(
            "UPDATE files SET path = ?, stamp = ? WHERE label = ?",
            (str(file.path), file.stamp, file.label),
        )

    def put(self, file: StoredFile, passages: Iterable[Passage], stale: set[str]) -> None:
        """Replace a file's passages, or keep the old ones if the new cannot all be read.

        `stale` holds the labels of files about to be read again, whose ids are free to take.
        """
        run = self._connection.execute
        run("BEGIN")
        try:
            # It may have moved since it was last read.
            self.restamp(file)
            self.remove(file.path)
            number = run(
                "INSERT INTO files (path, label, stamp, sha256, reading) VALUES (?, ?, ?, ?, ?)",
                (str(file.path), file.label, file.stamp, file.sha256, file.reading),
            ).lastrowid
            for count, passage in enumerate(passages, 1):
                check_count(count)
                if self._is_new(passage, file.label, stale):
                    metadata = json.dumps(passage.metadata) if passage.metadata else ""
                    run(
                        "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                        (number, passage.id, passage.title, passage.text, passage.source, metadata),
                    )
        except SkillRagError:
            run("ROLLBACK")
            raise
        run("COMMIT")

    def annotate(self, file: StoredFile, notes: Sequence[str]) -> None:
        self._connection.execute(
            "UPDATE files SET notes = ? WHERE label = ?", (json.dumps(notes), file.label)
        )

    def arrange(self) -> None:
        """Number the passages by file name, so the order owes nothing to the order of updates."""
        self._connection.executescript(
            """
            DELETE FROM positions;
            INSERT INTO positions (row)
            SELECT row FROM (SELECT row, min(label) AS first FROM passages JOIN files USING (file)
                GROUP BY id) ORDER BY first, row;
            """
        )

    def seal(self, digest: str, terms: int, chunking: Chunking) -> None:
        self._connection.execute(
            "REPLACE INTO summary (rowid, digest, terms, chunk_size, chunk_overlap) "
            "VALUES (1, ?, ?, ?, ?)",
            [digest, terms, chunking.size, chunking.overlap],
        )

    def _is_new(self, passage: Passage, label: str, stale: set[str]) -> bool:
        twins = self._connection.execute(
            "SELECT label, text, source FROM passages JOIN files USING (file) WHERE id = ?",
            [passage.id],
        ).fetchall()
        for other, text, source in twins:
            if text.split() != passage.text.split() and (other == label or other not in stale):
                raise SkillRagError(
                    f"the id {passage.id!r} stands for two different passages "
                    f"({source} and {passage.source}): give each its own."
                )
        return all(other != label for other, _, _ in twins)
