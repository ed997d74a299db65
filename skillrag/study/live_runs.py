"""Live runs and forks, stored under ids that cannot be guessed, so that links to them work."""

import re
import secrets
from dataclasses import dataclass

from skillrag.errors import SkillRagError
from skillrag.storage.database import Database, from_blob, to_blob
from skillrag.storage.home import home
from skillrag.storage.traces import pack_trace, states_of, unpack_trace
from skillrag.trace import Trace

FORMAT = 1
MAX_BYTES = 200 * 2**20
_PREFIX = "kept-"
_NUMBERED = re.compile(rf"{_PREFIX}[0-9a-f]+-([0-9]+)")
_SCHEMA = """
CREATE TABLE runs (serial INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, size INTEGER NOT NULL,
    digest TEXT NOT NULL, trace BLOB NOT NULL);
CREATE TABLE states (serial INTEGER REFERENCES runs ON DELETE CASCADE, round INTEGER,
    states BLOB NOT NULL, PRIMARY KEY (serial, round))
"""
_FORGET_OLDEST = """
DELETE FROM runs WHERE serial < :newest AND serial IN (
    SELECT serial FROM (SELECT serial, sum(size) OVER (ORDER BY serial DESC) AS total FROM runs)
    WHERE total > :limit)
"""


@dataclass(frozen=True)
class LiveRun:
    trace: Trace
    digest: str
    """Of the collection, as the run saw it."""


def is_live_run(run: str) -> bool:
    return run.startswith(_PREFIX)


def fork_number(run: str) -> int:
    """The number that the fork had on the page; 0 if its id holds none."""
    match = _NUMBERED.fullmatch(run)
    return int(match[1]) if match else 0


def store_live_run(trace: Trace, digest: str, number: int = 0) -> str:
    """Store a run, forgetting the oldest ones beyond `MAX_BYTES`. Returns its id."""
    run = _PREFIX + secrets.token_hex(16) + (f"-{number}" if number else "")
    packed = pack_trace(trace)
    states = {index: to_blob(it) for index, it in states_of(trace).items()}
    size = len(packed) + sum(map(len, states.values()))
    database = _database()
    database.create(_SCHEMA)
    with database.transaction() as connection:
        connection.execute("PRAGMA foreign_keys = ON")
        row = [run, size, digest, packed]
        serial = connection.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        connection.executemany(
            "INSERT INTO states VALUES (?, ?, ?)", [(serial, *each) for each in states.items()]
        )
        connection.execute(_FORGET_OLDEST, {"newest": serial, "limit": MAX_BYTES})
    return run


def open_live_run(run: str) -> LiveRun:
    database, rows = _database(), []
    if database.path.exists():
        with database.transaction() as connection:
            rows = connection.execute(
                "SELECT digest, trace, round, states FROM runs LEFT JOIN states USING (serial) "
                "WHERE id = ?",
                [run],
            ).fetchall()
    if not rows:
        raise SkillRagError(
            "The link names a live run that is not kept here: it was made on another "
            "installation, or has made way for newer ones."
        )
    digest, packed, *_ = rows[0]
    with database.stored.parsing("that run"):
        states = {index: from_blob(blob) for *_, index, blob in rows if blob}
        return LiveRun(unpack_trace(packed, states), digest)


def _database() -> Database:
    return Database(home() / "runs.sqlite", "The store of live runs", FORMAT)
