"""One function per command. It prints for people, and returns what `--json` holds."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from skillrag import scoring, starter
from skillrag.cli import tables
from skillrag.cli.arguments import settings_from
from skillrag.cli.terminal import progress_bar, show_run, visible
from skillrag.errors import SkillRagError
from skillrag.home import STARTER
from skillrag.ingest.predictions import read_predictions
from skillrag.ingest.questions import read_questions
from skillrag.loop.runtime import Runtime
from skillrag.retrieval import store
from skillrag.settings import METHODS, checked_question
from skillrag.study.running import check_new_name, run_study
from skillrag.study.store import Study
from skillrag.trace import Question


def serve(arguments: Namespace) -> None:
    from skillrag.ui.server import serve

    settings = settings_from(arguments)
    serve(arguments.model, arguments.precision, settings, arguments.port, arguments.open)


def ask(arguments: Namespace) -> dict[str, Any]:
    question, settings = checked_question(arguments.question), settings_from(arguments)
    collection = store.open_collection(arguments.collection)
    events = _runtime(arguments).ask(question, collection, arguments.method, settings)
    return show_run(events).to_dict()


def index(arguments: Namespace) -> dict[str, Any]:
    with progress_bar() as report:
        indexed = store.index(arguments.paths, arguments.name, report, arguments.remove)
    tables.show_indexed(indexed)
    return asdict(indexed)


def search(arguments: Namespace) -> list[dict[str, Any]]:
    query = checked_question(arguments.query)
    collection = store.open_collection(arguments.collection)
    hits = collection.search(query, arguments.k, arguments.retriever)
    for rank, hit in enumerate(hits, 1):
        print(visible(f"{rank}. {hit.title} ({hit.source or hit.id}) {hit.score:.2f}"))
        print(visible(f"   {hit.text}"))
    if not hits:
        print(f"No passage in {collection.name!r} matches this query.", file=sys.stderr)
    return [{key: value for key, value in asdict(hit).items() if key != "cut"} for hit in hits]


def recall(arguments: Namespace) -> dict[str, Any]:
    collection, found = store.open_collection(arguments.collection), []
    for question in _questions(arguments.questions, arguments.limit):
        if support := set(question.support):
            hits = collection.search(question.question, arguments.k, arguments.retriever)
            found.append(len(support & {hit.id for hit in hits}) / len(support))
    if not found:
        raise SkillRagError(f"No question in {arguments.questions} names its support.")
    result = {"recall": fmean(found), "complete": fmean(share == 1 for share in found)}
    tables.show_rates(len(found), result)
    return {"questions": len(found), **result}


def calibrate(arguments: Namespace) -> dict[str, Any]:
    from skillrag.study.calibrating import QuestionSet, calibrate

    settings = settings_from(arguments)
    sets = [
        QuestionSet(name, _questions(path, arguments.limit, "train"), store.open_collection(name))
        for path, name in arguments.sets or [(STARTER, STARTER)]
    ]
    runtime = _runtime(arguments)
    with progress_bar() as report:
        calibration = calibrate(runtime, sets, settings, report)
    assert calibration is not None
    tables.show_calibration(calibration.card)
    shown = ("fingerprint", "trained_on", "auroc", "router", "router_accuracy")
    return {name: value for name, value in asdict(calibration.card).items() if name in shown}


def study(arguments: Namespace) -> dict[str, Any]:
    check_new_name(arguments.name)
    settings, questions = settings_from(arguments), _questions(arguments.questions, arguments.limit)
    collection, methods = store.open_collection(arguments.collection), arguments.method or ["skill"]
    runtime = _runtime(arguments)
    with progress_bar() as report:
        stored = run_study(
            runtime,
            arguments.name,
            questions,
            collection,
            methods,
            settings,
            arguments.try_skills,
            report,
        )
    if errors := stored.errors():
        first, why = next(iter(errors.items()))
        raise SkillRagError(
            f"{len(errors)} of {len(questions)} questions failed, and the same command tries them "
            f"again. The first is {first}: {why}"
        )
    print(f"Finished {len(questions)} questions. See: skillrag report {stored.name}")
    return {"study": stored.name, "questions": len(questions), "methods": methods}


def report(arguments: Namespace) -> dict[str, Any]:
    from skillrag.study.report import study_report

    results = study_report(Study.open(arguments.study))
    tables.show_report(results)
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


def bench(arguments: Namespace) -> dict[str, Any]:
    from skillrag.bench.benchmark import QUESTIONS, benchmark

    settings = settings_from(arguments)
    questions = _questions(arguments.questions, arguments.limit or QUESTIONS)
    collection = store.open_collection(arguments.collection)
    with progress_bar() as report:
        results = benchmark(
            arguments.model, arguments.precision, questions, collection, settings, report
        )
    tables.show_nested(results)
    return results


def _questions(
    path: str, limit: int | None, split: Literal["train", "test"] = "test"
) -> list[Question]:
    return (starter.questions(split) if path == STARTER else read_questions(Path(path)))[:limit]


def _runtime(arguments: Namespace) -> Runtime:
    with progress_bar() as report:
        runtime = Runtime.load(arguments.model, arguments.precision, report)
    model = runtime.model.info
    print(f"Model: {model.name} in {model.precision}. {runtime.reason}", file=sys.stderr)
    for notice in runtime.notices:
        print(f"Note: {notice}", file=sys.stderr)
    return runtime
