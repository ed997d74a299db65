"""A benchmark from the Hub, made into a collection and two files of questions."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillrag.corpus import store
from skillrag.datasets.benchmarks import BENCHMARKS, sample
from skillrag.errors import SkillRagError
from skillrag.ingest.publishers import Example, published
from skillrag.ingest.record import Record
from skillrag.settings import MAX_QUESTION_CHARACTERS, check_choice
from skillrag.storage.home import home, replacing
from skillrag.tasks import Report, silent

TRAIN_QUESTIONS = 1_000
"""The paper trains on 3,000 questions from three benchmarks."""
TEST_QUESTIONS = 500


@dataclass(frozen=True)
class Fetched:
    collection: str
    passages: int
    train: Path
    train_questions: int
    test: Path
    test_questions: int


def fetch(
    name: str, train: int = TRAIN_QUESTIONS, test: int = TEST_QUESTIONS, report: Report = silent
) -> Fetched:
    """The collection pools the passages that come with the chosen questions, distractors too."""
    check_choice("benchmark", name, tuple(BENCHMARKS))
    folder = home() / "benchmarks" / name
    corpus = folder / f"{name}-passages.jsonl"
    _check_ours(name, corpus)
    tests = sample(BENCHMARKS[name], "test", test, _example, report)
    trains = sample(BENCHMARKS[name], "train", train, _example, report)

    passages = {passage.id: passage for each in trains + tests for passage in each.passages}
    _write(corpus, ({"id": p.id, "title": p.title, "text": p.text} for p in passages.values()))
    indexed = store.index([corpus], name, report)
    train_path, test_path = folder / "train.jsonl", folder / "test.jsonl"
    train = _write(train_path, _questions(trains, name))
    test = _write(test_path, _questions(tests, name))
    return Fetched(name, indexed.passages, train_path, train, test_path, test)


def _example(number: int, row: Any) -> Example:
    record = Record(f"record {number}", row)
    if not (example := published(record)):
        raise record.error("is not in its publisher's layout.")
    return example


def _check_ours(name: str, corpus: Path) -> None:
    if name in store.collection_names() and set(store.open_collection(name).files()) != {
        corpus.name
    }:
        raise SkillRagError(
            f"A collection named {name!r} already holds other files. "
            f"Rename or delete {home() / 'collections' / name} first."
        )


def _questions(examples: Sequence[Example], source: str) -> Iterable[dict[str, Any]]:
    for example in examples:
        for question in example.questions:
            # One unusable question would make the whole file unreadable.
            if 0 < len(str(question["question"]).strip()) <= MAX_QUESTION_CHARACTERS:
                given = {key: value for key, value in question.items() if value is not None}
                yield given | {"source": source}


def _write(path: Path, records: Iterable[dict[str, Any]]) -> int:
    lines = [json.dumps(record) + "\n" for record in records]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    return len(lines)
