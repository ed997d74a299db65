"""A study on disk: its set-up, questions, traces and hidden states, in one SQLite file."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.storage.database import Database, from_blob, to_blob
from skillrag.storage.home import ASSETS, STARTER, checked_name, holding, home, is_name
from skillrag.storage.traces import pack_trace, states_of, unpack_trace
from skillrag.study.packed_states import PackedStates, states_path
from skillrag.study.setup import Setup, is_same_question
from skillrag.trace import LOGGED, Question, Trace

FORMAT = 1
READABLE = (LOGGED, *METHODS)
"""The runs that reports read: another system's answers, and the methods that can be run."""
LOG_NOTE = "log"
_SCHEMA = """
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE questions (position INTEGER PRIMARY KEY, id TEXT UNIQUE, question TEXT NOT NULL);
CREATE TABLE traces (id TEXT, run TEXT, trace BLOB NOT NULL, states BLOB, PRIMARY KEY (id, run));
CREATE TABLE errors (id TEXT PRIMARY KEY, error TEXT NOT NULL)
"""
_QUESTION = TypeAdapter(Question)
_COUNT_REVISION = """
INSERT INTO notes VALUES ('revision', 1) ON CONFLICT (name) DO UPDATE SET value = value + 1
"""
_BATCH = 200


def study_path(name: str) -> Path:
    if name == STARTER:
        return ASSETS / "starter" / "study.sqlite"
    return home() / "studies" / f"{checked_name(name, 'study')}.sqlite"


def study_names() -> list[str]:
    stored = {path.stem for path in (home() / "studies").glob("*.sqlite")}
    return [STARTER, *sorted(filter(is_name, stored - {STARTER}))]


def cache_folder(name: str) -> Path:
    """Where results go that could not be written to the study itself."""
    return home() / "cache" / checked_name(name, "study")


def delete_study(name: str) -> None:
    """Refused while it runs. Its generations stay stored, so running it again is quick."""
    if name == STARTER:
        raise SkillRagError(f"The study {STARTER!r} is built in and cannot be deleted.")
    study = Study.open(name)
    lock = study_path(name).with_suffix(".lock")
    with holding(lock, f"The study {name!r} is running: stop it first."):
        study._database.delete()
        shutil.rmtree(cache_folder(name), ignore_errors=True)


class Study:
    """A trace is filed under its question's id and a run: a method, or a forced try of a skill."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        shipped = path == study_path(STARTER)
        remedy = "install Skill-RAG again" if shipped else "move it away and run the study again"
        self._database = Database(path, f"The study {name!r}", FORMAT, shipped, remedy)
        self._parsing = self._database.stored.parsing
        self._packed = PackedStates(beside) if (beside := states_path(path)).exists() else None

    @classmethod
    def open(cls, name: str) -> "Study":
        path = study_path(name)
        if not path.exists():
            raise SkillRagError(f"Unknown study {name!r}: choose from {', '.join(study_names())}.")
        return cls(name, path)

    @property
    def setup(self) -> Setup:
        stored = self.note("setup")
        with self._parsing("its setup"):
            return Setup.from_dict(stored)

    def begin(self, setup: Setup, questions: Sequence[Question]) -> None:
        """Create the study, or check that it is this one.

        Questions may be added at the end, and their answers and support may change.
        """
        rows = [(n, each.id, json.dumps(asdict(each))) for n, each in enumerate(questions)]

        def store(connection: sqlite3.Connection) -> None:
            connection.execute(
                "INSERT OR IGNORE INTO notes VALUES ('setup', ?)", [json.dumps(setup.to_dict())]
            )
            connection.executemany("REPLACE INTO questions VALUES (?, ?, ?)", rows)

        if not self._database.create(_SCHEMA, store):
            self._check_same(setup, questions)
            with self._database.transaction(thorough=True) as connection:
                store(connection)

    def _check_same(self, setup: Setup, questions: Sequence[Question]) -> None:
        differences = self.setup.changes_to(setup)
        pairs = enumerate(zip(self.questions(), questions, strict=False), 1)
        changed = [number for number, pair in pairs if not is_same_question(*pair)]
        differences += [f"question {number} has changed" for number in changed[:1]]
        if differences:
            raise SkillRagError(
                f"The study {self.name!r} was started with other settings: "
                f"{'; '.join(differences)}. Restore them, or choose another name."
            )

    def add(self, run: str, trace: Trace) -> None:
        with self._database.transaction() as connection:
            connection.execute("INSERT INTO traces VALUES (?, ?, ?, ?)", _row(run, trace))

    def add_logged(
        self,
        setup: Setup,
        traces: Iterable[Trace],
        questions: Callable[[], Sequence[Question]],
        note: object,
    ) -> None:
        """Create an imported study, or add to it. `questions` is called once `traces` are read."""
        rows = [_row(LOGGED, trace) for trace in traces]
        asked = [(each.id, _QUESTION.dump_json(each).decode()) for each in questions()]

        def store(connection: sqlite3.Connection) -> None:
            connection.execute(
                "INSERT OR IGNORE INTO notes VALUES ('setup', ?)", [json.dumps(setup.to_dict())]
            )
            connection.execute("REPLACE INTO notes VALUES (?, ?)", [LOG_NOTE, json.dumps(note)])
            connection.executemany(
                "INSERT INTO questions VALUES (NULL, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET question = excluded.question",
                asked,
            )
            connection.executemany("INSERT INTO traces VALUES (?, ?, ?, ?)", rows)

        if not self._database.create(_SCHEMA, store):
            with self._database.transaction(thorough=True) as connection:
                store(connection)

    def replace(self, run: str, traces: Iterable[Trace]) -> None:
        """Store traces, in the place of any that have the same id."""
        rows = (_row(run, trace) for trace in traces)
        while batch := list(islice(rows, _BATCH)):
            with self._database.transaction() as connection:
                connection.executemany(
                    "INSERT INTO traces VALUES (?, ?, ?, ?) ON CONFLICT (id, run) "
                    "DO UPDATE SET trace = excluded.trace, states = excluded.states",
                    batch,
                )
                connection.execute(_COUNT_REVISION)

    def revision(self) -> int:
        """Grows with every `replace`, which only an imported study sees."""
        return int(self.note("revision") or 0)

    @property
    def is_logged(self) -> bool:
        """Whether it was imported from another system's log."""
        return self.note(LOG_NOTE) is not None

    def add_error(self, question_id: str, error: str) -> None:
        self._execute("INSERT OR REPLACE INTO errors VALUES (?, ?)", question_id, error)

    def clear_errors(self) -> None:
        self._execute("DELETE FROM errors")

    def set_note(self, name: str, value: object) -> None:
        self._execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value))

    def note(self, name: str) -> Any:
        rows = self._execute("SELECT value FROM notes WHERE name = ?", name)
        with self._parsing(f"its note {name!r}"):
            return json.loads(rows[0][0]) if rows else None

    def questions(self) -> list[Question]:
        rows = self._execute("SELECT question FROM questions ORDER BY position")
        with self._parsing("a question"):
            return [_QUESTION.validate_json(text) for (text,) in rows]

    def errors(self) -> dict[str, str]:
        return dict(self._execute("SELECT id, error FROM errors"))

    def finished(self) -> list[tuple[str, str]]:
        """The (question id, run) of every stored trace, in the questions' order."""
        return self._execute(
            "SELECT id, run FROM traces JOIN questions USING (id) ORDER BY position, traces.rowid"
        )

    def count(self, run: str) -> tuple[int, int]:
        """How many traces the run has, and how many of them hold hidden states."""
        query = "SELECT count(*), count(length(states)) FROM traces WHERE run = ?"
        ((traces, with_states),) = self._execute(query, run)
        return traces, with_states

    def trace(self, question_id: str, run: str, states: bool = False) -> Trace:
        column = "states" if states else "NULL"
        query = f"SELECT trace, {column} FROM traces WHERE id = ? AND run = ?"
        rows = self._execute(query, question_id, run)
        if not rows:
            raise SkillRagError(f"The study {self.name!r} has no {run} trace for {question_id!r}.")
        packed, blob = rows[0]
        with self._parsing(f"the {run} trace for {question_id!r}"):
            if states and self._packed:
                return unpack_trace(packed, self._packed.of(question_id, run))
            return unpack_trace(packed, from_blob(blob).astype(np.float32) if blob else {})

    def traces(self, run: str, states: bool = False) -> Iterator[Trace]:
        # One short transaction each, so that a slow reader never holds up a running study.
        return (self.trace(*key, states) for key in self.finished() if key[1] == run)

    def _execute(self, query: str, *values: str) -> list[Any]:
        with self._database.transaction() as connection:
            return connection.execute(query, values).fetchall()


def _row(run: str, trace: Trace) -> tuple[str, str, bytes, bytes | None]:
    states = list(states_of(trace).values())
    blob = to_blob(np.stack(states).astype(np.float32)) if states else None
    return trace.id, run, pack_trace(trace), blob


def collection_of(study: Study) -> Collection | None:
    """The study's collection, unless it had none, or it has since changed or gone."""
    setup = study.setup
    try:
        collection = open_collection(setup.collection)
    except SkillRagError:
        return None
    return setup.as_searched(collection) if collection.digest == setup.passages else None


def methods_of(study: Study) -> list[str]:
    """Those with a finished question, the fullest method first."""
    runs = {run for _, run in study.finished()}
    return [method for method in reversed(READABLE) if method in runs]
