"""Commands that read results. None loads a model."""

import json
import sys
from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from skillrag.analysis.summary import Summary, summarise
from skillrag.cli import tables
from skillrag.cli.arguments import Commands
from skillrag.cli.ready import note
from skillrag.cli.report_text import show_report
from skillrag.cli.summary_text import show_summary
from skillrag.cli.terminal import visible
from skillrag.diagnosis.export import exported_study
from skillrag.errors import SkillRagError
from skillrag.grading import scoring
from skillrag.grading.verdicts import judgement
from skillrag.ingest.attempts import read_attempts
from skillrag.ingest.predictions import read_predictions
from skillrag.storage.home import STARTER
from skillrag.study.store import Study, methods_of
from skillrag.tasks import progress_bar


def add_to(commands: Commands) -> None:
    command = commands.add(report, "Say how a study did, why it failed, and what to change.")
    command.add_argument("study")
    command.add_argument("--html", type=Path, metavar="FILE", help="also write one file to send")
    command.add_argument(
        "--full", action="store_true", help="add the paper's metrics, the gate and the thresholds"
    )

    command = commands.add(
        export, "Print a study's traces as JSON Lines, with verdicts and causes."
    )
    command.add_argument("study")

    command = commands.add(score, "Score {prediction, answers} lines from any system, as given.")
    command.add_argument("file", type=Path)

    command = commands.add(grade, "Judge {id, question, prediction, answers} lines, with reasons.")
    command.add_argument("file", type=Path)


def report(arguments: Namespace) -> dict[str, Any]:
    study, results = Study.open(arguments.study), {}
    has_answers = bool(methods_of(study))
    if has_answers or arguments.html:
        results["summary"] = _summarise(study, arguments.html).to_dict()
    # The starter is the project's own result, and a study without answers has only these figures.
    in_full = arguments.full or (study.name == STARTER and not arguments.html) or not has_answers
    if in_full or arguments.json:
        from skillrag.analysis.report import study_report

        with progress_bar() as progress:
            results |= study_report(study, progress)
    if in_full:
        print()
        show_report(results)
    else:
        print(f"\nEvery failure: skillrag causes {study.name}. Every figure: add --full.")
    return results


def _summarise(study: Study, html: Path | None) -> Summary:
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise SkillRagError(f"Cannot write {html}: name a file in a folder that exists.")
    with progress_bar() as progress:
        summary = summarise(study, progress)
    show_summary(summary)
    if html:
        from skillrag.ui.report import report_html

        print("\nDrawing the map, which can take half a minute the first time.", file=sys.stderr)
        html.write_text(report_html(summary), encoding="utf-8")
        print(visible(f"Wrote {html}. It quotes your questions and passages."))
    return summary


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
