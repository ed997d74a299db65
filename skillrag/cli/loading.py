"""What several commands load from their arguments."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Literal

from skillrag import starter
from skillrag.cli.ready import note
from skillrag.cli.terminal import progress_bar
from skillrag.home import STARTER
from skillrag.ingest.questions import read_questions
from skillrag.loop.runtime import Runtime
from skillrag.retrieval.collection import Collection
from skillrag.retrieval.language import language_notice
from skillrag.trace import Question


def questions_from(
    path: str, limit: int | None, split: Literal["train", "test"] = "test"
) -> list[Question]:
    return (starter.questions(split) if path == STARTER else read_questions(Path(path)))[:limit]


def runtime_from(arguments: Namespace, *collections: Collection) -> Runtime:
    """The model, with what the user should know about it and about these collections."""
    with progress_bar() as report:
        runtime = Runtime.load(arguments.model, arguments.precision, report)
    model = runtime.model.info
    print(f"Model: {model.name} in {model.precision}. {runtime.reason}", file=sys.stderr)
    for notice in runtime.notices:
        note(notice)
    for collection in collections:
        note(language_notice(collection, model.name))
    return runtime
