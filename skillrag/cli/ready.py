"""A collection made ready for a command, with what the user should know about its language."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from tqdm import tqdm

from skillrag.cli.arguments import own_retriever
from skillrag.cli.terminal import visible
from skillrag.corpus import store
from skillrag.corpus.collection import Collection
from skillrag.corpus.external import ExternalCollection
from skillrag.errors import SkillRagError
from skillrag.retrieval.external.opening import open_external
from skillrag.retrieval.language import encoder_notice, language_notice
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.tasks import progress_bar


def collection_from(arguments: Namespace, settings: Settings) -> Collection:
    """What the command searches: the user's own retriever, or else --collection."""
    if external := external_from(arguments):
        return _ready(external, settings)
    return ready_collection(arguments.collection, settings)


def external_from(arguments: Namespace) -> ExternalCollection | None:
    if not (given := own_retriever(arguments)):
        return None
    if getattr(arguments, "collection", STARTER) != STARTER:
        raise SkillRagError("Your own retriever searches its own documents: omit --collection.")
    return open_external(given, arguments.timeout)


def ready_collection(name: str, settings: Settings) -> Collection:
    return _ready(store.open_collection(name), settings)


def _ready(collection: Collection, settings: Settings) -> Collection:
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
