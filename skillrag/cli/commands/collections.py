"""Commands that build and search collections. None loads a language model."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from skillrag.cli import tables
from skillrag.cli.arguments import (
    Commands,
    add_encoder_flag,
    add_questions,
    add_retrieval_flags,
    retriever_from,
)
from skillrag.cli.loading import questions_from
from skillrag.cli.passages import metadata_object, show_text
from skillrag.cli.ready import (
    collection_from,
    external_from,
    note,
    note_encoder_language,
    note_outdated,
    ready_collection,
)
from skillrag.cli.terminal import visible
from skillrag.corpus import store
from skillrag.corpus.collection import Collection
from skillrag.corpus.store import Indexed
from skillrag.diagnosis import recall as recalling
from skillrag.diagnosis.recall import COMPARED, Recall, compare_retrievers, retriever_name
from skillrag.errors import SkillRagError
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings, checked_question
from skillrag.storage.home import STARTER
from skillrag.study.marks import marked_questions, with_marks
from skillrag.tasks import progress_bar
from skillrag.trace import Question


def add_to(commands: Commands) -> None:
    command = commands.add(index, "Build or update a collection.")
    command.add_argument(
        "paths",
        metavar="PATH",
        type=Path,
        nargs="*",
        help="files or folders; with none, what an earlier release read is read again",
    )
    command.add_argument("--name", required=True, help="the collection")
    command.add_argument(
        "--remove", metavar="PATH", type=Path, action="append", default=[], help="drop a file"
    )
    command.add_argument("--chunk-size", type=int, metavar="BYTES", help="remembered; default: 600")
    command.add_argument(
        "--chunk-overlap", type=int, metavar="BYTES", help="remembered; default: 160"
    )
    command.add_argument(
        "--embed", action="store_true", help="embed the passages now, not at the first dense search"
    )
    add_encoder_flag(command)

    command = commands.add(search, "Retrieve passages, with no language model.")
    command.add_argument("query")
    add_retrieval_flags(command)

    command = commands.add(recall, "Measure retrieval against known or marked support.")
    add_questions(command, required=False)
    command.set_defaults(questions=None)
    command.add_argument(
        "--compare", action="store_true", help="every retriever beside BM25, or just --retriever"
    )
    add_retrieval_flags(command)


def index(arguments: Namespace) -> dict[str, Any]:
    dense = replace(retriever_from(arguments), retriever="dense")
    chunking = arguments.chunk_size, arguments.chunk_overlap
    with progress_bar() as report:
        indexed = store.index(arguments.paths, arguments.name, report, arguments.remove, *chunking)
    _show_indexed(indexed)
    if arguments.embed or arguments.encoder:
        ready_collection(indexed.name, dense)
    return asdict(indexed)


def search(arguments: Namespace) -> list[dict[str, Any]]:
    query, settings = checked_question(arguments.query), retriever_from(arguments)
    collection = collection_from(arguments, settings)
    hits = open_retriever(collection, settings).search(query, arguments.k)
    for rank, hit in enumerate(hits, 1):
        print(visible(f"{rank}. {hit.title} ({hit.source or hit.id}) {hit.score:.2f}"))
        show_text(hit)
    if not hits:
        place = f" in {collection.name!r}" if collection.name else ""
        print(f"No passage{place} matches this query.", file=sys.stderr)
    fields = ("id", "title", "text", "score", "source")
    return [
        {name: getattr(hit, name) for name in fields} | {"metadata": metadata_object(hit)}
        for hit in hits
    ]


def recall(arguments: Namespace) -> dict[str, Any]:
    external, settings = external_from(arguments), retriever_from(arguments)
    if external and arguments.compare:
        raise SkillRagError("--compare tries the built-in retrievers, which need a collection.")
    collection, k = external or store.open_collection(arguments.collection), arguments.k
    questions = collection.with_sources_as_support(_questions(arguments, collection.name))
    note_outdated(collection)
    if arguments.compare:
        chosen = arguments.retriever or arguments.rerank
        return _compare(collection, questions, k, settings, chosen)
    note_encoder_language(collection, settings)
    with progress_bar() as report:
        result = recalling.recall(collection, questions, k, settings, report)
    _show_recalls([result], len(questions), k)
    return {"k": k, **_figures(result)}


def _questions(arguments: Namespace, name: str) -> list[Question]:
    """A file's questions with the user's marks on them, or else the marked questions alone."""
    path = arguments.questions
    if path is None and (marked := [each for each in marked_questions(name) if each.support]):
        return marked[: arguments.limit]
    if path is None and name != STARTER:
        return []
    return with_marks(questions_from(path or STARTER, arguments.limit), name)


def _compare(
    collection: Collection, questions: list[Question], k: int, settings: Settings, chosen: bool
) -> dict[str, Any]:
    names = [retriever_name(settings)] if chosen else COMPARED
    note_encoder_language(collection, settings if chosen else replace(settings, rerank=True))
    with progress_bar() as report:
        comparison = compare_retrievers(collection, questions, k, report, settings, names)
    if chosen and comparison.unavailable:
        raise SkillRagError(comparison.unavailable[names[0]])
    _show_recalls(comparison.results, len(questions), k)
    for name, why in comparison.unavailable.items():
        note(f"{name} was left out. {why}")
    print(f"\n{comparison.verdict}")
    return {
        "k": k,
        **_figures(comparison.results[0]),
        "retrievers": {result.retriever: _figures(result) for result in comparison.results},
        "unavailable": comparison.unavailable,
    }


def _figures(result: Recall) -> dict[str, Any]:
    estimates = {"recall": result.recall, "complete": result.complete, "gain": result.gain}
    known = {name: estimate for name, estimate in estimates.items() if estimate}
    return {
        "retriever": result.retriever,
        "questions": result.questions,
        **{name: estimate.value for name, estimate in known.items()},
        "intervals": {name: [estimate.low, estimate.high] for name, estimate in known.items()},
        "missed": [id_ for id_, share in result.found.items() if share < 1],
        "found": result.found,
        "notice": result.notice,
    }


def _show_recalls(results: Sequence[Recall], asked: int, k: int) -> None:
    note(results[0].notice)
    print(
        f"Support found in the top {k}, for the {results[0].questions:,} of {asked:,} questions "
        "that name it. Brackets are 95% intervals."
    )
    columns = ["retriever", "recall", "all support found", "gain in recall over bm25"]
    rows = [[each.retriever, each.recall, each.complete, each.gain] for each in results]
    width = len(columns) - (len(results) == 1)
    tables.show_table(columns[:width], [row[:width] for row in rows])


def _show_indexed(indexed: Indexed) -> None:
    for skipped in indexed.skipped:
        print(visible(f"Skipped {skipped.file}: {skipped.why}"))
    for warning in indexed.warnings:
        print(visible(f"Note: {warning}"))
    print(
        f"{indexed.name}: {indexed.passages:,} passages. Files read: {len(indexed.read)}, "
        f"unchanged: {len(indexed.unchanged)}, removed: {len(indexed.removed)}."
    )
