"""Answers that people labelled, and near misses made from the faithful ones."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path
from random import Random

from scripts.measure_observer.near_misses import near_miss
from skillrag.grading.refusals import is_refusal
from skillrag.ingest.logs.answers import LoggedAnswer, Retrieval
from skillrag.ingest.logs.payloads import history_in
from skillrag.trace import Passage

TASKS = ("answerable", "faithful")
_UNFAITHFUL, _FLAWLESS = 2, 4


@dataclass(frozen=True)
class Case:
    task: str
    """One of `TASKS`, or the kind of a near miss, whose id is its original's and a `~`."""
    answer: LoggedAnswer
    label: bool
    group: int
    """The same for a task's cases that share their passages."""


def cases_in(folder: Path, tasks: tuple[str, ...], split: str) -> list[Case]:
    """In a random order that is always the same, so that the first ones are a fair sample."""
    groups = [_groups(folder, task, split) for task in tasks]
    return [case for group in chain(*zip_longest(*groups, fillvalue=[])) for case in group]


def _groups(folder: Path, task: str, split: str) -> list[list[Case]]:
    with gzip.open(folder / f"{task}.{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    firsts = list(dict.fromkeys(tuple(row["passages"]) for row in rows))
    Random(0).shuffle(firsts)
    groups: list[list[Case]] = [[] for _ in firsts]
    for row in rows:
        answer = LoggedAnswer(
            place="",
            id=row["id"],
            question=row["question"],
            retrievals=(Retrieval("", tuple(Passage("", "", it) for it in row["passages"])),),
            answer=row.get("response", "").strip(),
            history=history_in(row.get("history")),
        )
        label = row["answerable"] if task == "answerable" else row["faithfulness"] > _UNFAITHFUL
        group = groups[at := firsts.index(tuple(row["passages"]))]
        group.append(case := Case(task, answer, label, at))
        is_original = row.get("faithfulness") == _FLAWLESS and not is_refusal(answer.answer)
        # One for each set of passages, since its answers are much alike.
        if is_original and all(it.task == task for it in group):
            group += _near_misses(case, row["passages"])
    return groups


def _near_misses(original: Case, passages: list[str]) -> Iterator[Case]:
    logged = original.answer
    if found := near_miss(logged.question, passages, logged.answer, logged.id):
        changed = replace(logged, id=f"{logged.id}~", answer=found[1])
        yield Case(found[0], changed, False, original.group)
