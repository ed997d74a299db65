"""Live runs and forks, kept under ids that cannot be guessed, so that links to them work."""

import json
import secrets
import zlib
from dataclasses import dataclass, replace

from skillrag.errors import SkillRagError
from skillrag.home import home
from skillrag.study.database import Database, from_blob, to_blob
from skillrag.trace import Trace, trace_from_json

FORMAT = 1
MAX_BYTES = 200 * 2**20
_PREFIX = "kept-"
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
class Live:
    trace: Trace
    digest: str
    """Of the collection, as the run saw it."""


def is_kept(run: str) -> bool:
    return run.startswith(_PREFIX)


def keep(trace: Trace, digest: str) -> str:
    """Store a run, forgetting the oldest ones beyond `MAX_BYTES`. Returns its id."""
    run = _PREFIX + secrets.token_hex(16)
    packed = zlib.compress(json.dumps(trace.to_dict()).encode())
    states = {n: to_blob(it.states) for n, it in enumerate(trace.rounds) if it.states is not None}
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


def open_kept(run: str) -> Live:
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
    try:
        trace = trace_from_json(zlib.decompress(packed))
        states = {index: from_blob(blob) for *_, index, blob in rows if blob}
    except (zlib.error, ValueError) as error:
        raise SkillRagError(f"That live run is damaged in {database.path}.") from error
    rounds = (replace(each, states=states.get(n)) for n, each in enumerate(trace.rounds))
    return Live(replace(trace, rounds=tuple(rounds)), digest)


def _database() -> Database:
    return Database(home() / "runs.sqlite", "The store of live runs", FORMAT)
