"""What several commands load from their arguments."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from skillrag.cli.ready import note, note_model_language
from skillrag.cli.terminal import progress_bar
from skillrag.corpus.collection import Collection
from skillrag.datasets import starter
from skillrag.ingest.questions import read_questions
from skillrag.loop.runtime import Runtime
from skillrag.model.cluster.connection import connected
from skillrag.storage.home import STARTER
from skillrag.trace import Question


def questions_from(
    path: str, limit: int | None, split: Literal["train", "test"] = "test"
) -> list[Question]:
    questions = starter.questions(split) if path == STARTER else read_questions(Path(path), note)
    return questions[:limit]


def runtime_from(arguments: Namespace, *collections: Collection) -> Runtime:
    """The model, with what the user should know about it and about these collections."""
    with progress_bar() as report:
        runtime = Runtime.load(arguments.model, arguments.precision, report, arguments.device)
    _introduce(runtime, collections)
    return runtime


@contextmanager
def batch_runtime(arguments: Namespace, *collections: Collection) -> Iterator[Runtime]:
    """As `runtime_from`, but with --ray the model is loaded on a cluster instead of here."""
    if arguments.ray is None:
        yield runtime_from(arguments, *collections)
        return
    with connected(arguments.ray):
        from skillrag.model.cluster.placement import start_workers

        with progress_bar() as report:
            model = start_workers(
                arguments.model, arguments.precision, report, note, arguments.device
            )
        loaded = model.workers[0].model
        reason = f"{loaded.reason} Ray workers: {len(model.workers)}."
        runtime = Runtime(model, reason, loaded.notices)
        _introduce(runtime, collections)
        yield runtime


def _introduce(runtime: Runtime, collections: Iterable[Collection]) -> None:
    model = runtime.model.info
    print(f"Model: {model.name} in {model.precision}. {runtime.reason}", file=sys.stderr)
    for notice in runtime.notices:
        note(notice)
    note_model_language(collections, model.name)
