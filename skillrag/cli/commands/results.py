"""Commands that read results. None loads a model."""

import json
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from skillrag import scoring
from skillrag.cli import tables
from skillrag.cli.arguments import Commands
from skillrag.cli.terminal import visible
from skillrag.ingest.predictions import read_predictions
from skillrag.settings import METHODS
from skillrag.study.store import Study
from skillrag.trace import Estimate


def add_to(commands: Commands) -> None:
    commands.add(report, "Show a study's results.").add_argument("study")

    command = commands.add(export, "Print a study's traces as JSON Lines.")
    command.add_argument("study")

    command = commands.add(score, "Score {prediction, answers} lines from any system, as given.")
    command.add_argument("file", type=Path)


def report(arguments: Namespace) -> dict[str, Any]:
    from skillrag.study.report import study_report

    results = study_report(Study.open(arguments.study))
    _show_report(results)
    return results


def export(arguments: Namespace) -> list[dict[str, Any]] | None:
    stored = Study.open(arguments.study)
    traces = (stored.trace(*key).to_dict() for key in stored.finished() if key[1] in METHODS)
    if arguments.json:
        return list(traces)
    for trace in traces:
        print(json.dumps(trace))
    return None


def score(arguments: Namespace) -> dict[str, Any]:
    scores = [asdict(scoring.score(*row)) for row in read_predictions(arguments.file)]
    result = {name: fmean(row[name] for row in scores) for name in ("em", "acc", "f1")}
    tables.show_rates(len(scores), result)
    return {"questions": len(scores), **result}


def _show_report(results: Mapping[str, Any]) -> None:
    print(
        f"{results['study']}: {results['questions']} of {results['planned']} questions, "
        f"{results['model']}. Figures are value [95% interval] n."
    )
    _show_estimates("Methods", results["methods"], turned=True)
    _show_estimates("Paired differences", results["differences"])
    _show_estimates("Gate", results["gate"])
    tables.show_table(["Skill", "times routed"], list(results["skills"].items()))
    targets = results["separability"]
    measures = [name for name in targets["skill"] if name not in ("classes", "note")]
    rows = [[name, *(target[name] for target in targets.values())] for name in measures]
    tables.show_table(["Separability", *targets], rows)
    for name, target in targets.items():
        if target["note"]:
            print(f"{name}: {target['note']}")
    for question, error in results["errors"].items():
        print(visible(f"Failed: {question}: {error}"))


def _show_estimates(title: str, groups: Mapping[str, Any], turned: bool = False) -> None:
    if not groups:
        return
    measures = [name for name in next(iter(groups.values())) if name != "intervals"]
    table = [[title, *(name.replace("_", " ") for name in measures)]]
    for name, group in groups.items():
        found = [group["intervals"].get(measure) for measure in measures]
        table.append(
            [name, *(f"{Estimate(**it)} {it['n']}" if it else tables.NONE for it in found)]
        )
    header, *rows = zip(*table, strict=True) if turned else table
    tables.show_table(header, rows)
