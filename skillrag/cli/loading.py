"""What several commands load from their arguments."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from skillrag.cli.ready import note, note_model_language
from skillrag.corpus.collection import Collection
from skillrag.datasets import starter
from skillrag.ingest.questions import read_questions
from skillrag.loop.runtime import Runtime
from skillrag.model.cluster.connection import connected
from skillrag.model.endpoint import Endpoint, open_endpoint
from skillrag.model.remote import writer_of
from skillrag.storage.home import STARTER
from skillrag.study.running import begun_without_gemma
from skillrag.tasks import progress_bar
from skillrag.trace import Question


def questions_from(
    path: str, limit: int | None, split: Literal["train", "test"] = "test"
) -> list[Question]:
    questions = starter.questions(split) if path == STARTER else read_questions(Path(path), note)
    return questions[:limit]


def writer_from(arguments: Namespace) -> Endpoint | None:
    if "writer" not in arguments:
        return None
    options = arguments.writer_options
    return open_endpoint(arguments.writer, arguments.writer_url, options, arguments.timeout)


def runtime_from(arguments: Namespace, *collections: Collection, reason: str = "") -> Runtime:
    """The model, with what the user should know about it and about these collections."""
    writer = writer_from(arguments)
    with progress_bar() as report:
        runtime = Runtime.load(arguments.model, arguments.precision, report, arguments.device)
    runtime = runtime.with_writer(writer)
    runtime.reason = reason or runtime.reason
    _introduce(runtime, collections)
    return runtime


@contextmanager
def batch_runtime(
    arguments: Namespace, *collections: Collection, study: str | None = None
) -> Iterator[Runtime]:
    """As `runtime_from`, but with --ray the model is loaded on a cluster instead of here."""
    reason = ""
    if study and arguments.model is None and (begun := begun_without_gemma(study)):
        own = {"model": begun.model, "precision": arguments.precision or begun.precision}
        arguments, reason = Namespace(**vars(arguments) | own), "The study was begun with it."
    if arguments.ray is None:
        yield runtime_from(arguments, *collections, reason=reason)
        return
    writer = writer_from(arguments)
    with connected(arguments.ray):
        from skillrag.model.cluster.placement import start_workers

        with progress_bar() as report:
            model = start_workers(
                arguments.model, arguments.precision, report, note, arguments.device
            )
        loaded = model.workers[0].model
        reason = f"{reason or loaded.reason} Ray workers: {len(model.workers)}."
        runtime = Runtime(model, reason, loaded.notices)
        runtime = runtime.with_writer(writer)
        _introduce(runtime, collections)
        yield runtime


def _introduce(runtime: Runtime, collections: Iterable[Collection]) -> None:
    model = runtime.model.info
    print(f"Model: {model.name} in {model.precision}. {runtime.reason}", file=sys.stderr)
    if writer := writer_of(runtime.model):
        print(f"It observes, and {writer.model} at {writer.url} writes.", file=sys.stderr)
    for notice in runtime.notices:
        note(notice)
    note_model_language(collections, model.name)
