"""Finished generations, stored under their inputs, so that no study pays for one twice."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from skillrag.model.remote import Endpoint, is_for_writer
from skillrag.model.requests import Reply, Request
from skillrag.storage.database import Database, from_blob, to_blob
from skillrag.storage.home import home
from skillrag.storage.identity import identifying
from skillrag.trace import Cost, ModelInfo

FORMAT = 1
_SCHEMA = "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL, states BLOB NOT NULL)"


class StoredReplies:
    def __init__(self, model: ModelInfo, writer: Endpoint | None = None) -> None:
        self._writer = writer
        self._model = [model.revision, model.precision, model.layers, model.variant]
        self._database = Database(
            home() / "generations.sqlite",
            "The store of generations",
            FORMAT,
            remedy="delete it; finished studies and probers do not need it",
        )
        self._database.create(_SCHEMA)

    def get(self, request: Request) -> Reply | None:
        """A reply that cannot be read is forgotten, so that it is generated again."""
        key = self._key(request)
        with self._database.transaction() as connection:
            query = "SELECT CAST(reply AS BLOB), states FROM replies WHERE key = ?"
            for fields, states in connection.execute(query, [key]).fetchall():
                try:
                    return _reply(json.loads(fields), from_blob(states))
                except (ValueError, KeyError, TypeError):
                    connection.execute("DELETE FROM replies WHERE key = ?", [key])
        return None

    def put(self, request: Request, reply: Reply) -> None:
        fields = asdict(reply)
        states = to_blob(fields.pop("states"))
        with self._database.transaction() as connection:
            row = [self._key(request), json.dumps(fields), states]
            connection.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?)", row)

    def _key(self, request: Request) -> str:
        asked = identifying(request, "messages opening max_tokens until options")
        asked["messages"] = [identifying(each, "role content") for each in request.messages]
        # What the local model writes is the same with or without an endpoint beside it.
        asked.pop("observing", None)
        if self._writer and is_for_writer(request):
            asked["writer"] = self._writer.identity
        inputs = json.dumps([self._model, asked], sort_keys=True)
        return hashlib.sha256(inputs.encode()).hexdigest()


def _reply(fields: dict[str, Any], states: np.ndarray) -> Reply:
    return Reply(
        text=fields["text"],
        tokens=tuple(fields["tokens"]),
        logprobs=tuple(fields["logprobs"]),
        states=states,
        option_scores=tuple(fields["option_scores"]),
        # The cost it had when it ran, so that a replayed round does not look free.
        cost=Cost(**fields["cost"]),
    )
