"""The observer beside word overlap, on answers that people labelled.

    python -m scripts.measure_observer run FOLDER [--split test] [--task T] [--limit N]
    python -m scripts.measure_observer report
    python -m scripts.measure_observer fit
    python -m scripts.measure_observer probe FOLDER

FOLDER holds answerable.SPLIT.jsonl.gz, with {id, question, passages, answerable} lines, and
faithful.SPLIT.jsonl.gz, with {id, history, question, passages, response, faithfulness} lines.
`run` reads the cases that SPLIT.jsonl, beside this file, lacks, so it can be done in parts.
`report` sums up the test split. `fit` gives the weights in `skillrag/study/logs/backing.py` from
the train split, and `probe` reads that split's answerable cases and writes the shipped probe.
After a change to either or to the observer, delete test.jsonl and run it again.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import TypeAdapter
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scripts.measure_observer.cases import TASKS, cases_in
from scripts.measure_observer.near_misses import KINDS
from scripts.measure_observer.probe import trained
from scripts.measure_observer.readings import Result, observed, store, stored
from skillrag import intervals
from skillrag.cli import tables
from skillrag.loop.runtime import Runtime
from skillrag.model.choice import OBSERVER
from skillrag.study.logs.backing import Logistic, log_odds
from skillrag.study.logs.observer import PROMPT_ID
from skillrag.study.logs.sufficiency import SHIPPED, SufficiencyProbe, shipped_probe
from skillrag.tasks import progress_bar
from skillrag.trace import Estimate, Fingerprint


def by_task(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Near misses stand beside their originals."""
    found = {task: [it for it in results if it.task == task] for task in TASKS}
    for name, kinds in {"near misses": KINDS, **{f"  {it}": (it,) for it in KINDS}}.items():
        changed = {it.id.removesuffix("~"): it for it in results if it.task in kinds}
        originals = [it for it in found["faithful"] if it.id in changed]
        found[name] = originals + [changed[it.id] for it in originals]
    return {name: its for name, its in found.items() if its}


def auroc(results: Sequence[Result], scores: Sequence[float | None]) -> Estimate | None:
    # Answers to the same passages are resampled together.
    labels, groups = [it.label for it in results], [it.group for it in results]
    return intervals.auroc(labels, np.array(scores), groups)


def run(arguments: Namespace) -> None:
    done = {(it.task, it.id) for it in stored(arguments.split)}
    cases = cases_in(arguments.folder, tuple(arguments.task or TASKS), arguments.split)
    left = [it for it in cases if (it.task, it.answer.id) not in done]
    print(f"{len(left)} of {len(cases)} cases are still to be read.")
    with progress_bar() as report:
        model = Runtime.load(OBSERVER, "int8", report).model
        shipped = shipped_probe(Fingerprint(model.info, PROMPT_ID))
        for result, _ in observed(model, shipped, left[: arguments.limit], report):
            store(arguments.split, result)


def probe(arguments: Namespace) -> None:
    cases = cases_in(arguments.folder, ("answerable",), "train")
    with progress_bar() as report:
        model = Runtime.load(OBSERVER, "int8", report).model
        read = sorted(observed(model, None, cases, report), key=lambda it: it[0].id)
    found, figures = trained(Fingerprint(model.info, PROMPT_ID), read)
    SHIPPED.write_bytes(TypeAdapter(SufficiencyProbe).dump_json(found))
    tables.show_table([f"{len(read)} train cases", "AUROC"], list(map(list, figures.items())))


def report(_: Namespace) -> None:
    rows = [
        [
            f"{task} (n = {len(its)})",
            auroc(its, [it.score for it in its]),
            auroc(its, [it.overlap for it in its]),
            intervals.share([((it.score or 0) >= 0.5) == it.label for it in its]),
            f"{fmean(it.tokens or 0 for it in its):.0f}",
            f"{60 / fmean(it.seconds or 0 for it in its):.1f}",
        ]
        for task, its in by_task(stored("test")).items()
    ]
    heads = ["observer's AUROC", "word overlap's", "accuracy at 0.5", "tokens", "answers a minute"]
    tables.show_table(["", *heads], rows)
    plain = by_task(stored("test"))["answerable"]
    print(f"Answerable, by Yes or No without the probe: {auroc(plain, [it.yes for it in plain])}")


def fit(_: Namespace) -> None:
    results = [it for it in stored("train") if it.signs]
    signs = [it.signs for it in results if it.signs]
    features = np.array([(log_odds(it.yes), it.overlap, it.altered) for it in signs])
    tasks = {task: [results.index(it) for it in its] for task, its in by_task(results).items()}
    labels = np.array([it.label for it in results])
    parts = {"GIST": (tasks["faithful"], [0, 1]), "DETAILS": (tasks["near misses"], [2])}
    for name, (rows, columns) in parts.items():
        model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
        found = Logistic.from_fit(*model.fit(features[rows][:, columns], labels[rows]))
        slopes = tuple(round(it, 2) for it in found.slopes)
        print(f"{name} = {Logistic(slopes, round(found.bias, 2))}")
    scores = np.column_stack([features * (1, 1, -1), [it.backed for it in signs]])
    table = [
        [
            f"{task} (n = {len(rows)})",
            *(auroc([results[at] for at in rows], column.tolist()) for column in scores[rows].T),
        ]
        for task, rows in tasks.items()
    ]
    heads = ["Yes or No", "word overlap", "changed details", "all, as weighted now"]
    tables.show_table(["AUROC on the train split", *heads], table)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (report, fit, probe, run):
        command = commands.add_parser(action.__name__)
        command.set_defaults(action=action)
        if action in (probe, run):
            command.add_argument("folder", type=Path)
    command.add_argument("--split", choices=("train", "test"), default="test")
    command.add_argument("--task", choices=TASKS, action="append", help="default: both")
    command.add_argument("--limit", type=int, metavar="N", help="read only N more")
    arguments = parser.parse_args()
    arguments.action(arguments)


if __name__ == "__main__":
    main()
