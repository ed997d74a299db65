"""Finished generations, stored under their inputs, so that no study pays for one twice."""

import hashlib
import json
from dataclasses import asdict

from skillrag.home import home
from skillrag.model.requests import Reply, Request
from skillrag.study.database import Database, from_blob, to_blob
from skillrag.trace import Cost, ModelInfo

FORMAT = 1
_SCHEMA = "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL, states BLOB NOT NULL)"


class StoredReplies:
    def __init__(self, model: ModelInfo) -> None:
        self._model = [model.revision, model.precision, model.layers, model.variant]
        self._database = Database(home() / "generations.sqlite", "The store of generations", FORMAT)
        self._database.create(_SCHEMA)

    def get(self, request: Request) -> Reply | None:
        with self._database.transaction() as connection:
            query = "SELECT reply, states FROM replies WHERE key = ?"
            row = connection.execute(query, [self._key(request)]).fetchone()
        if row is None:
            return None
        fields = json.loads(row[0])
        return Reply(
            text=fields["text"],
            tokens=tuple(fields["tokens"]),
            logprobs=tuple(fields["logprobs"]),
            states=from_blob(row[1]),
            option_scores=tuple(fields["option_scores"]),
            # The cost it had when it ran, so that a replayed round does not look free.
            cost=Cost(**fields["cost"]),
        )

    def put(self, request: Request, reply: Reply) -> None:
        fields = asdict(reply)
        states = to_blob(fields.pop("states"))
        with self._database.transaction() as connection:
            row = [self._key(request), json.dumps(fields), states]
            connection.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?)", row)

    def _key(self, request: Request) -> str:
        inputs = json.dumps([self._model, asdict(request)], sort_keys=True)
        return hashlib.sha256(inputs.encode()).hexdigest()
