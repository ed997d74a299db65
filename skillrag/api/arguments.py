"""What several calls make of their arguments."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.ingest.questions import listed_questions, read_questions
from skillrag.retrieval.addresses import TIMEOUT_SECONDS
from skillrag.retrieval.external.opening import open_external
from skillrag.retrieval.registry import RETRIEVERS
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.trace import Question

Questions: TypeAlias = str | Path | pd.DataFrame | Iterable[str | Mapping[str, Any]]


def questions_from(given: Questions, notices: list[str]) -> list[Question]:
    if isinstance(given, pd.DataFrame):
        # Through JSON, which turns NumPy's arrays and missing values into plain ones.
        rows = json.loads(given.to_json(orient="records", date_format="iso"))
        return listed_questions(rows, notices.append, in_table=True)
    if isinstance(given, str | os.PathLike):
        is_starter = given == STARTER
        return (
            starter.questions("test") if is_starter else read_questions(Path(given), notices.append)
        )
    if isinstance(given, Mapping):
        raise SkillRagError("Give the questions as a file, a DataFrame or a list, not as one dict.")
    return listed_questions(map(_row, given), notices.append)


def _row(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        given = {"question": given}
    return {str(key): list(it) if isinstance(it, tuple) else it for key, it in given.items()}


def searched(
    collection: str, retriever: object, settings: Settings | None, timeout: float = TIMEOUT_SECONDS
) -> tuple[Collection, Settings]:
    """As `--retriever` does, `retriever` takes a built-in one's name or the user's own."""
    settings = settings or Settings()
    if isinstance(retriever, str) and retriever in RETRIEVERS:
        return open_collection(collection), replace(settings, retriever=retriever)
    if retriever is None:
        return open_collection(collection), settings
    if collection != STARTER:
        raise SkillRagError("Your own retriever searches its own documents: omit `collection`.")
    external = open_external(retriever, timeout)
    return external, external.searched_with(settings)


@contextmanager
def warning() -> Iterator[list[str]]:
    """What is added to the list is warned of, at the line that called the API."""
    notices: list[str] = []
    yield notices
    for notice in dict.fromkeys(notices):
        warnings.warn(notice, stacklevel=4)
