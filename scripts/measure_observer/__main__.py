"""The observer beside word overlap, on answers that people labelled.

    python -m scripts.measure_observer FOLDER [--split test] [--limit N] [--model M]

FOLDER holds answerable.SPLIT.jsonl.gz, with {id, question, passages, answerable} lines, and
faithful.SPLIT.jsonl.gz, with {id, history, question, passages, response, faithfulness} lines.
Every reading is stored, so the same command resumes, and a larger --limit reads only the rest.
"""

import gzip
import json
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from statistics import fmean

from scripts.measure_observer.near_misses import KINDS, near_miss
from skillrag import intervals
from skillrag.cli import tables
from skillrag.grading.refusals import is_refusal
from skillrag.ingest.logs.answers import LoggedAnswer, Retrieval
from skillrag.ingest.logs.payloads import history_in
from skillrag.loop.program import Program
from skillrag.loop.runtime import Runtime
from skillrag.model.choice import OBSERVER
from skillrag.model.requests import LanguageModel
from skillrag.study.batch import run_batch
from skillrag.study.logs.importing import logged_trace
from skillrag.study.logs.observer import observe
from skillrag.study.logs.overlap import Overlap
from skillrag.study.logs.passage_ids import PassageIds
from skillrag.tasks import Progress, Report, progress_bar, silent
from skillrag.trace import Estimate, Passage, Question, Round

TASKS = ("answerable", "faithful")
_UNFAITHFUL, _FLAWLESS = 2, 4


@dataclass(frozen=True)
class Case:
    task: str
    """One of `TASKS`, or the kind of a near miss, whose `answer.place` is its original's id."""
    answer: LoggedAnswer
    label: bool

    @property
    def passages(self) -> tuple[Passage, ...]:
        return self.answer.retrievals[0].passages


def cases_of(folder: Path, task: str, split: str, limit: int | None) -> list[list[Case]]:
    """In groups that share their passages, in an order that is random and always the same."""
    with gzip.open(folder / f"{task}.{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    firsts = list(dict.fromkeys(tuple(row["passages"]) for row in rows))
    Random(0).shuffle(firsts)
    groups: dict[tuple[str, ...], list[Case]] = {}
    for row in sorted(rows, key=lambda row: firsts.index(tuple(row["passages"])))[:limit]:
        answer = LoggedAnswer(
            place="",
            id=row["id"],
            question=row["question"],
            retrievals=(Retrieval("", tuple(Passage("", "", it) for it in row["passages"])),),
            answer=row.get("response", "").strip(),
            history=history_in(row.get("history")),
        )
        label = row["answerable"] if task == "answerable" else row["faithfulness"] > _UNFAITHFUL
        group = groups.setdefault(tuple(row["passages"]), [])
        group.append(Case(task, answer, label))
        is_original = row.get("faithfulness") == _FLAWLESS and not is_refusal(answer.answer)
        # One for each set of passages, since its answers are much alike.
        if is_original and all(case.task == task for case in group):
            group += _near_misses(answer, row["passages"])
    return list(groups.values())


def _near_misses(original: LoggedAnswer, passages: list[str]) -> Iterator[Case]:
    if found := near_miss(original.question, passages, original.answer, original.id):
        changed = replace(original, place=original.id, id=f"{original.id}~", answer=found[1])
        yield Case(found[0], changed, False)


def observed(model: LanguageModel, cases: Sequence[Case], report: Report = silent) -> list[Round]:
    rounds: dict[int, Round] = {}

    def read(at: int) -> Program[None]:
        trace = logged_trace(cases[at].answer, PassageIds(None))
        rounds[at] = yield from observe(trace, model.clip)

    def show(ended: int) -> None:
        report(Progress("Observing", ended, len(cases), "answer"))

    programs = [(Question(str(at), ""), read(at)) for at in range(len(cases))]
    for _, event in run_batch(model, programs, lambda: False, show):
        if isinstance(event, Exception):
            raise event
    return [rounds[at] for at in range(len(cases))]


def results(cases: Sequence[Case], rounds: Sequence[Round]) -> dict[str, list[Estimate | None]]:
    """By task: the observer's AUROC, word overlap's, and the observer's accuracy at 0.5."""
    scored = list(zip(cases, map(_scores, cases, rounds), strict=True))
    by_task = {task: [it for it in scored if it[0].task == task] for task in TASKS}
    for name, kinds in {"near misses": KINDS, **{f"  {it}": (it,) for it in KINDS}}.items():
        changed = [it for it in scored if it[0].task in kinds]
        originals = {case.answer.place for case, _ in changed}
        by_task[name] = changed + [it for it in by_task["faithful"] if it[0].answer.id in originals]
    table = {}
    for task, rows in filter(lambda item: item[1], by_task.items()):
        labels = [case.label for case, _ in rows]
        # Answers to the same passages are resampled together.
        groups = [" ".join(it.text for it in case.passages) for case, _ in rows]
        areas = [intervals.auroc(labels, [its[n] for _, its in rows], groups) for n in (0, 1)]
        accuracy = intervals.share([(its[0] >= 0.5) == case.label for case, its in rows])
        table[f"{task} (n = {len(rows)})"] = [*areas, accuracy]
    return table


def _scores(case: Case, round_: Round) -> tuple[float, float]:
    overlap = Overlap(case.answer.question, case.passages)
    assert round_.evidence is not None
    if case.task == "answerable":
        return round_.evidence.enough, overlap.of_question
    # People rated a blank answer unfaithful, so both give it the lowest score.
    return (
        (0.0, 0.0) if round_.backed is None else (round_.backed, overlap.of_answer(round_.answer))
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--task", choices=TASKS, action="append", help="default: both")
    parser.add_argument("--limit", type=int, metavar="N", help="rows of each task")
    parser.add_argument("--model", default=OBSERVER)
    arguments = parser.parse_args()
    groups = [
        cases_of(arguments.folder, task, arguments.split, arguments.limit)
        for task in arguments.task or TASKS
    ]
    # The tasks take turns, so that a stopped run has a fair sample of both.
    cases = [case for group in chain(*zip_longest(*groups, fillvalue=[])) for case in group]
    with progress_bar() as report:
        model = Runtime.load(arguments.model, None, report).model
        rounds = observed(model, cases, report)
    print(f"{model.info.name} in {model.info.precision}, on the {arguments.split} split")
    rows = [[task, *figures] for task, figures in results(cases, rounds).items()]
    tables.show_table(["", "observer's AUROC", "word overlap's", "accuracy at 0.5"], rows)
    for task in TASKS:
        if costs := [it.cost for case, it in zip(cases, rounds, strict=True) if case.task == task]:
            tokens, seconds = (
                fmean(it.read_tokens for it in costs),
                fmean(it.seconds for it in costs),
            )
            print(f"{task}: {60 / seconds:.1f} answers a minute, {tokens:.0f} new tokens each")


if __name__ == "__main__":
    main()
