"""A collection made ready for a command's retriever, in the user's sight."""

import sys

from skillrag.cli.terminal import progress_bar, visible
from skillrag.retrieval import store
from skillrag.retrieval.collection import Collection
from skillrag.retrieval.language import language_notices
from skillrag.settings import Settings


def ready_collection(name: str, settings: Settings, model_name: str = "") -> Collection:
    collection = store.open_collection(name)
    for notice in language_notices(collection, settings, model_name):
        note(notice)
    with progress_bar() as report:
        collection.prepare(settings, report)
    return collection


def note(text: str | None) -> None:
    if text:
        print(visible(f"Note: {text}"), file=sys.stderr)
