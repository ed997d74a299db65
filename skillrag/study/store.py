"""A study on disk: its set-up, questions, traces and hidden states, in one SQLite file."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from skillrag.errors import SkillRagError
from skillrag.home import ASSETS, STARTER, checked_name, home
from skillrag.study.database import Database, from_blob, to_blob
from skillrag.trace import Question, Trace, trace_from_json

FORMAT = 1
_SCHEMA = """
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE questions (position INTEGER PRIMARY KEY, id TEXT UNIQUE, question TEXT NOT NULL);
CREATE TABLE traces (id TEXT, run TEXT, trace BLOB NOT NULL, states BLOB, PRIMARY KEY (id, run));
CREATE TABLE errors (id TEXT PRIMARY KEY, error TEXT NOT NULL)
"""
_QUESTION = TypeAdapter(Question)
_STATED = "rounds_with_states"


def study_path(name: str) -> Path:
    if name == STARTER:
        return ASSETS / "starter" / "study.sqlite"
    return home() / "studies" / f"{checked_name(name, 'study')}.sqlite"


def study_names() -> list[str]:
    return [STARTER, *sorted(path.stem for path in (home() / "studies").glob("*.sqlite"))]


class Study:
    """A trace is filed under its question's id and a run: a method, or a forced try of a skill."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self._database = Database(path, f"The study {name!r}", FORMAT, path == study_path(STARTER))

    @classmethod
    def open(cls, name: str) -> "Study":
        path = study_path(name)
        if not path.exists():
            raise SkillRagError(f"Unknown study {name!r}: choose from {', '.join(study_names())}.")
        return cls(name, path)

    def begin(self, setup: dict[str, Any], questions: Sequence[Question]) -> None:
        """Create the study, or check that it is this one. Questions may be added at the end."""
        self._database.create(_SCHEMA)
        setup = json.loads(json.dumps(setup))
        stored = self.note("setup") or setup
        differences = [
            f"{name} was {stored.get(name)}, now {value}"
            for name, value in setup.items()
            if stored.get(name) != value
        ]
        pairs = enumerate(zip(self.questions(), questions, strict=False), 1)
        differences += [f"question {n} has changed" for n, (old, new) in pairs if old != new][:1]
        if differences:
            raise SkillRagError(
                f"The study {self.name!r} was started with other settings: "
                f"{'; '.join(differences)}. Restore them, or choose another name."
            )
        rows = [(n, each.id, json.dumps(asdict(each))) for n, each in enumerate(questions)]
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT OR IGNORE INTO notes VALUES ('setup', ?)", [json.dumps(setup)]
            )
            connection.executemany("INSERT OR IGNORE INTO questions VALUES (?, ?, ?)", rows)

    def add(self, run: str, trace: Trace, dtype: type[np.floating] = np.float32) -> None:
        states = {n: it.states for n, it in enumerate(trace.rounds) if it.states is not None}
        blob = to_blob(np.stack(list(states.values())).astype(dtype)) if states else None
        packed = zlib.compress(json.dumps(trace.to_dict() | {_STATED: list(states)}).encode())
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO traces VALUES (?, ?, ?, ?)", [trace.id, run, packed, blob]
            )

    def add_error(self, question_id: str, error: str) -> None:
        self._execute("INSERT OR REPLACE INTO errors VALUES (?, ?)", question_id, error)

    def clear_errors(self) -> None:
        self._execute("DELETE FROM errors")

    def set_note(self, name: str, value: object) -> None:
        self._execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value))

    def note(self, name: str) -> Any:
        rows = self._execute("SELECT value FROM notes WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def questions(self) -> list[Question]:
        rows = self._execute("SELECT question FROM questions ORDER BY position")
        return [_QUESTION.validate_json(text) for (text,) in rows]

    def errors(self) -> dict[str, str]:
        return dict(self._execute("SELECT id, error FROM errors"))

    def finished(self) -> list[tuple[str, str]]:
        """The (question id, run) of every stored trace, in the questions' order."""
        return self._execute(
            "SELECT id, run FROM traces JOIN questions USING (id) ORDER BY position, traces.rowid"
        )

    def trace(self, question_id: str, run: str, states: bool = False) -> Trace:
        column = "states" if states else "NULL"
        query = f"SELECT trace, {column} FROM traces WHERE id = ? AND run = ?"
        rows = self._execute(query, question_id, run)
        if not rows:
            raise SkillRagError(f"The study {self.name!r} has no {run} trace for {question_id!r}.")
        packed, blob = rows[0]
        try:
            text = zlib.decompress(packed)
            trace = trace_from_json(text)
            arrays = from_blob(blob).astype(np.float32) if blob else ()
            stated = json.loads(text).get(_STATED, range(len(arrays))) if blob else ()
            found = dict(zip(stated, arrays, strict=True))
        except (zlib.error, ValueError) as error:
            raise SkillRagError(
                f"The study {self.name!r} is damaged at {question_id!r}."
            ) from error
        rounds = (replace(it, states=found.get(n)) for n, it in enumerate(trace.rounds))
        return replace(trace, rounds=tuple(rounds))

    def traces(self, run: str, states: bool = False) -> Iterator[Trace]:
        # One short transaction each, so that a slow reader never holds up a running study.
        return (self.trace(*key, states) for key in self.finished() if key[1] == run)

    def _execute(self, query: str, *values: str) -> list[Any]:
        with self._database.transaction() as connection:
            return connection.execute(query, values).fetchall()
