"""`python -m scripts.planted_causes FOLDER QUESTIONS [--model M]` prints the confusion table.

Every planted run is diagnosed six times: with a short and a sentence-long reference, and with
support given as a file, as a quotation and not at all. Generations are stored, so a second run
makes none.

The published figures come from `test.jsonl` with `--limit 30`. FOLDER then holds `click` and
`requests`: the HTML pages of Debian 12's `python-click-doc` and `python-requests-doc`, less
`genindex`, `search`, `py-modindex` and the folders that begin with `_`. The rules were tuned on
`train.jsonl`, which is about Flask's documentation.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from scripts.planted_causes.plants import WORKING, Item, Plant, plants
from skillrag import intervals
from skillrag.corpus.collection import Collection
from skillrag.corpus.store import index, open_collection
from skillrag.diagnosis.causes import GATE_REJECTED, LOOP_CAUSES, Cause, cause_of
from skillrag.loop.events import Finished
from skillrag.loop.runtime import Runtime
from skillrag.loop.solve import solve
from skillrag.study.batch import run_batch
from skillrag.study.forced_skills import ForcedRouter
from skillrag.trace import Passage, Question, Trace

REFERENCES = ("short", "sentence")
SUPPORTS = ("file", "quotation", "none")
NO_CAUSE = "no cause"


@dataclass(frozen=True)
class Failure:
    item: Item
    support: Passage
    plant: Plant
    trace: Trace


@dataclass(frozen=True)
class Diagnosis:
    failure: Failure
    reference: str
    support: str
    cause: Cause | None

    @property
    def named(self) -> str:
        return self.cause.name if self.cause else NO_CAUSE

    @property
    def right(self) -> bool:
        return self.named == self.failure.plant.cause


def planted_failures(runtime: Runtime, collection: Collection, items: list[Item]) -> list[Failure]:
    """For each question whose plain run works, the plants that made it fail as they meant to."""
    findable = [
        item
        for item in items
        if any(map(item.given_by, collection.search(item.question, WORKING.k)))
    ]
    plain = [(item, Plant("", collection)) for item in findable]
    planted: list[tuple[Item, Passage, Plant]] = []
    for item, trace in zip(findable, _run(runtime, plain), strict=True):
        read = next(filter(item.given_by, trace.rounds[-1].passages), None)
        if read and item.find(trace.answer) and (support := collection.passage(read.id)):
            made = plants(item, collection, support, runtime.model.clip)
            planted += [(item, support, plant) for plant in made]
    traces = _run(runtime, [(item, plant) for item, _, plant in planted])
    return [
        Failure(item, support, plant, trace)
        for (item, support, plant), trace in zip(planted, traces, strict=True)
        if plant.took(trace)
        and any(item.find(each.answer) for each in trace.rounds) == (plant.cause == GATE_REJECTED)
    ]


def diagnoses(failures: Sequence[Failure], marked: bool = False) -> Iterator[Diagnosis]:
    """With `marked`, each attempt is marked right or wrong first, which takes the judge out."""
    for failure, reference, form in product(failures, REFERENCES, SUPPORTS):
        item, passage, collection = failure.item, failure.support, failure.plant.collection
        written = {
            "file": (passage.source.partition(", ")[0],),
            "quotation": (item.quotation(passage),),
            "none": (),
        }
        question = Question("q", item.question, (getattr(item, reference),), written[form])
        if marked:
            said = [round_.answer for round_ in failure.trace.rounds]
            question = replace(
                question,
                answers=(*question.answers, *filter(item.find, said)),
                wrong_answers=tuple(answer for answer in said if not item.find(answer)),
            )
        (question,) = collection.resolved([question])
        yield Diagnosis(failure, reference, form, cause_of(failure.trace, question, collection))


def confusion_table(found: Sequence[Diagnosis]) -> str:
    counts = Counter((each.failure.plant.cause, each.named) for each in found)
    rows = [
        ["planted \\ named", *(str(n) for n, _ in enumerate(LOOP_CAUSES, 1)), NO_CAUSE],
        ["---"] * (len(LOOP_CAUSES) + 2),
        *(
            [f"{n} {planted}", *(str(counts[planted, it] or "") for it in [*LOOP_CAUSES, NO_CAUSE])]
            for n, planted in enumerate(LOOP_CAUSES, 1)
        ),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def accuracy(found: Sequence[Diagnosis]) -> str:
    """Whole questions are resampled, since the diagnoses of one are not independent."""
    if not found:
        return "none"
    right, questions = [it.right for it in found], [it.failure.item.question for it in found]
    counts = intervals.resampled_counts(questions)
    estimate = intervals.percentile_interval(
        sum(right) / len(right), counts @ right / counts.sum(1), len(set(questions)), (0, 1)
    )
    return f"{sum(right)} of {len(right)}, {estimate}"


def summary(failures: Sequence[Failure]) -> str:
    found = list(diagnoses(failures))
    named = [(each, each.cause) for each in found if each.cause]
    groups = {
        "all": found,
        **{f"{it} reference": [e for e in found if e.reference == it] for it in REFERENCES},
        **{f"support: {it}": [e for e in found if e.support == it] for it in SUPPORTS},
        "causes given as sure": [each for each, cause in named if not cause.provisional],
        "causes given as a guess": [each for each, cause in named if cause.provisional],
        "all, with the answers marked": list(diagnoses(failures, marked=True)),
    }
    working = len({failure.item for failure in failures})
    return "\n".join(
        [
            f"{len(failures)} planted failures of {working} questions.\n",
            confusion_table(found),
            "\n| diagnoses | right [95% interval] |\n| --- | --- |",
            *(f"| {name} | {accuracy(group)} |" for name, group in groups.items()),
        ]
    )


def _run(runtime: Runtime, runs: Sequence[tuple[Item, Plant]]) -> list[Trace]:
    programs = []
    for number, (item, plant) in enumerate(runs):
        pipeline = runtime.pipeline(plant.collection, plant.settings)
        stopping = replace(pipeline, router=ForcedRouter("exit"))
        question = Question(str(number), item.question)
        programs.append((question, solve(stopping, item.question, plant.method, question.id)))

    def show(ended: int) -> None:
        print(f"{ended} of {len(runs)} runs", end="\r", file=sys.stderr)

    # One plant after another, so that runs with the same prompt find it stored.
    programs.sort(key=lambda it: runs[int(it[0].id)][1].cause)
    traces = {}
    for question, event in run_batch(runtime.model, programs, lambda: False, show):
        if isinstance(event, Exception):
            raise event
        if isinstance(event, Finished):
            traces[int(question.id)] = event.trace
    return [traces[number] for number in range(len(runs))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the documents")
    parser.add_argument("questions", type=Path, help="JSON Lines, as in test.jsonl beside this")
    parser.add_argument("--model", help="default: the one that skillrag would choose")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N questions")
    arguments = parser.parse_args()
    lines = arguments.questions.read_text(encoding="utf-8").splitlines()[: arguments.limit]
    name = f"planted-{arguments.questions.stem}"
    index([arguments.folder], name)
    runtime = Runtime.load(arguments.model, None)
    items = [Item(**json.loads(line)) for line in lines]
    print(f"{runtime.model.info.name}, {len(items)} questions.")
    print(summary(planted_failures(runtime, open_collection(name), items)))


if __name__ == "__main__":
    main()
