"""A collection made ready for a command's retriever, in the user's sight."""

import sys

from tqdm import tqdm

from skillrag.cli.terminal import progress_bar, visible
from skillrag.retrieval import store
from skillrag.retrieval.collection import Collection
from skillrag.retrieval.language import encoder_notice
from skillrag.settings import Settings


def ready_collection(name: str, settings: Settings) -> Collection:
    collection = store.open_collection(name)
    note(encoder_notice(collection, settings))
    with progress_bar() as report:
        collection.prepare(settings, report)
    return collection


def note(text: str | None) -> None:
    if text:
        # Through tqdm, which keeps a running progress bar off the note's line.
        tqdm.write(visible(f"Note: {text}"), file=sys.stderr)
