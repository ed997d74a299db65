"""The questions that the scripts train and test on."""

from dataclasses import replace
from pathlib import Path

from skillrag.corpus.collection import Collection
from skillrag.ingest.questions import read_questions
from skillrag.trace import Question


def first_questions(path: Path, count: int, collection: Collection) -> list[Question]:
    questions = read_questions(path)[:count]
    if collection.name == "triviaqa":
        # It may list every passage that holds the answer, though one of them is enough.
        questions = [
            replace(it, support=(" OR ".join(it.support),)) if it.support else it
            for it in questions
        ]
    return collection.resolved(questions, print)
