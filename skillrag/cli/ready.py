"""A collection made ready for a command, with what the user should know about its language."""

import sys
from collections.abc import Iterable

from tqdm import tqdm

from skillrag.cli.terminal import progress_bar, visible
from skillrag.corpus import store
from skillrag.corpus.collection import Collection
from skillrag.retrieval.language import encoder_notice, language_notice
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings


def ready_collection(name: str, settings: Settings) -> Collection:
    collection = store.open_collection(name)
    note_outdated(collection)
    note_encoder_language(collection, settings)
    with progress_bar() as report:
        open_retriever(collection, settings, report)
    return collection


def note_outdated(collection: Collection) -> None:
    if notice := collection.outdated():
        note(f"{notice} The command is: skillrag index --name {collection.name}")


def note_encoder_language(collection: Collection, settings: Settings) -> None:
    note(encoder_notice(collection, settings))


def note_model_language(collections: Iterable[Collection], model: str) -> None:
    for notice in dict.fromkeys(language_notice(each, model) for each in collections):
        note(notice)


def note(text: str | None) -> None:
    if text:
        # Through tqdm, which keeps a running progress bar off the note's line.
        tqdm.write(visible(f"Note: {text}"), file=sys.stderr)
