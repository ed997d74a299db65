"""Commands that build and search collections. None loads a language model."""

import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from skillrag.cli import tables
from skillrag.cli.arguments import Commands, add_questions, add_retrieval_flags
from skillrag.cli.loading import questions_from
from skillrag.cli.terminal import progress_bar, visible
from skillrag.errors import SkillRagError
from skillrag.retrieval import store
from skillrag.retrieval.store import Indexed
from skillrag.settings import Settings, checked_question


def add_to(commands: Commands) -> None:
    command = commands.add(index, "Build or update a collection.")
    command.add_argument("paths", metavar="PATH", type=Path, nargs="*", help="files or folders")
    command.add_argument("--name", required=True, help="the collection")
    command.add_argument(
        "--remove", metavar="PATH", type=Path, action="append", default=[], help="drop a file"
    )

    command = commands.add(search, "Retrieve passages, with no language model.")
    command.add_argument("query")
    add_retrieval_flags(command)

    command = commands.add(recall, "Measure retrieval against known support.")
    add_questions(command)
    add_retrieval_flags(command)


def index(arguments: Namespace) -> dict[str, Any]:
    with progress_bar() as report:
        indexed = store.index(arguments.paths, arguments.name, report, arguments.remove)
    _show_indexed(indexed)
    return asdict(indexed)


def search(arguments: Namespace) -> list[dict[str, Any]]:
    query = checked_question(arguments.query)
    collection = store.open_collection(arguments.collection)
    hits = collection.search(query, arguments.k, Settings(retriever=arguments.retriever))
    for rank, hit in enumerate(hits, 1):
        print(visible(f"{rank}. {hit.title} ({hit.source or hit.id}) {hit.score:.2f}"))
        print(visible(f"   {hit.text}"))
    if not hits:
        print(f"No passage in {collection.name!r} matches this query.", file=sys.stderr)
    return [{key: value for key, value in asdict(hit).items() if key != "cut"} for hit in hits]


def recall(arguments: Namespace) -> dict[str, Any]:
    collection, found = store.open_collection(arguments.collection), []
    for question in questions_from(arguments.questions, arguments.limit):
        if support := set(question.support):
            hits = collection.search(
                question.question, arguments.k, Settings(retriever=arguments.retriever)
            )
            found.append(len(support & {hit.id for hit in hits}) / len(support))
    if not found:
        raise SkillRagError(f"No question in {arguments.questions} names its support.")
    result = {"recall": fmean(found), "complete": fmean(share == 1 for share in found)}
    tables.show_rates(len(found), result)
    return {"questions": len(found), **result}


def _show_indexed(indexed: Indexed) -> None:
    for skipped in indexed.skipped:
        print(visible(f"Skipped {skipped.file}: {skipped.why}"))
    for warning in indexed.warnings:
        print(visible(f"Note: {warning}"))
    print(
        f"{indexed.name}: {indexed.passages:,} passages. Files read: {len(indexed.read)}, "
        f"unchanged: {len(indexed.unchanged)}, removed: {len(indexed.removed)}."
    )
