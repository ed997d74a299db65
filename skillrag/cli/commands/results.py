"""Commands that read results. None loads a model."""

import json
from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from skillrag.cli import tables
from skillrag.cli.arguments import Commands
from skillrag.cli.ready import note
from skillrag.cli.report_text import show_report
from skillrag.cli.terminal import visible
from skillrag.diagnosis.export import exported_study
from skillrag.grading import scoring
from skillrag.grading.verdicts import judgement
from skillrag.ingest.attempts import read_attempts
from skillrag.ingest.predictions import read_predictions
from skillrag.study.store import Study


def add_to(commands: Commands) -> None:
    commands.add(report, "Show a study's results.").add_argument("study")

    command = commands.add(
        export, "Print a study's traces as JSON Lines, with verdicts and causes."
    )
    command.add_argument("study")

    command = commands.add(score, "Score {prediction, answers} lines from any system, as given.")
    command.add_argument("file", type=Path)

    command = commands.add(grade, "Judge {id, question, prediction, answers} lines, with reasons.")
    command.add_argument("file", type=Path)


def report(arguments: Namespace) -> dict[str, Any]:
    from skillrag.analysis.report import study_report

    results = study_report(Study.open(arguments.study))
    show_report(results)
    return results


def export(arguments: Namespace) -> list[dict[str, Any]] | None:
    traces = exported_study(Study.open(arguments.study))
    if arguments.json:
        return list(traces)
    for trace in traces:
        print(json.dumps(trace))
    return None


def score(arguments: Namespace) -> dict[str, Any]:
    scores = [asdict(scoring.score(*row)) for row in read_predictions(arguments.file, note)]
    result = {name: fmean(row[name] for row in scores) for name in ("em", "acc", "f1")}
    tables.show_rates(len(scores), result)
    return {"questions": len(scores), **result}


def grade(arguments: Namespace) -> dict[str, Any]:
    rows, counts = [], Counter[str]()
    for question, answer in read_attempts(arguments.file, note):
        found = judgement(answer, question)
        verdict = {True: "right", False: "wrong", None: found.basis}[found.right]
        counts[verdict] += 1
        rows.append({"id": question.id, **asdict(found)})
        if not arguments.json:
            print(visible(" ".join(f"{question.id}: {verdict}. {found.reason}".split())))
    totals = {name: counts[name] for name in ("right", "wrong", "cannot tell", "no reference")}
    print(f"Of {len(rows):,}: " + ", ".join(f"{n:,} {name}" for name, n in totals.items()))
    return {**{name.replace(" ", "_"): n for name, n in totals.items()}, "rows": rows}
