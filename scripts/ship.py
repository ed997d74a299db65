"""For maintainers: make studies part of the assets.

`python -m scripts.ship STUDY...` makes a study that is named after a benchmark that
benchmark's recorded outcomes, and any other the built-in study. With `--add`, a benchmark keeps its
other recorded questions, so that it can be run in parts on several machines. Shipping `starter`
itself works out its analysis again.

With `--planted`, the studies are one model's planted experiments, and their pooled result joins
those of the other models. With `--failures`, they are named after benchmarks, and their attempts
become the atlas's map of the benchmarks. Neither ships any text.
"""

import argparse
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from skillrag.analysis import benchmarks, shipped
from skillrag.analysis.encoding import to_json
from skillrag.analysis.gate_curves import Attempt, attempts_of
from skillrag.analysis.metrics import contains_answer, measure_without_judge
from skillrag.analysis.report import store_analysis
from skillrag.analysis.separability.planted import planted_result
from skillrag.calibration.planted_study import PLANTED
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.settings import check_choice
from skillrag.storage.home import STARTER, move_into_place, replacing, scratch_for
from skillrag.study.packed_states import pack_states, states_path
from skillrag.study.panel_runs import INVENTED_NOTE, PANELS, hard_questions
from skillrag.study.store import Study, study_path
from skillrag.trace import Trace


def ship_study(source: Study, path: Path) -> None:
    """Copy a study, with its maps and analysis worked out and only the states that they read."""
    with scratch_for(path) as folder:
        scratch = folder / path.name
        pack_states(_with_needed_states(source), states_path(scratch))
        copy = Study(STARTER, scratch)
        copy.begin(source.setup, source.questions())
        for question_id, run in source.finished():
            copy.add(run, source.trace(question_id, run))
        if invented := source.note(INVENTED_NOTE):
            copy.set_note(INVENTED_NOTE, invented)
        _analyse_afresh(copy)
        move_into_place(states_path(scratch), states_path(path))
        move_into_place(scratch, path)


def refresh_analysis(path: Path) -> None:
    """Bring a shipped study's stored results up to date. Its states stay as they are."""
    with scratch_for(path) as folder:
        for part in (path, states_path(path)):
            shutil.copyfile(part, folder / part.name)
        _analyse_afresh(Study(STARTER, folder / path.name))
        move_into_place(folder / path.name, path)


def _analyse_afresh(study: Study) -> None:
    for result in ("analysis", "fixes"):
        study.set_note(result, None)
    with _empty_home():
        store_analysis(study)


@contextmanager
def _empty_home() -> Iterator[None]:
    """So that the maintainer's marks and cached results stay out of what is shipped."""
    with TemporaryDirectory() as empty, patch.dict(os.environ, SKILLRAG_HOME=empty):
        yield


def ship_outcomes(source: Study, folder: Path, add: bool = False) -> None:
    """Each question's measures, and the gate's verdicts: none of the benchmark's text.

    A question that some of the study's methods have yet to finish is left out.
    """
    setup = _setup_of(source)
    if add and benchmarks.recorded_setup(folder) not in ({}, setup):
        raise SkillRagError(f"{source.name} ran with another setup than the recorded outcomes.")
    finished = set(source.finished())
    methods = [method for method in METHODS if any(run == method for _, run in finished)]
    outcomes: list[dict[Any, Any]] = []
    attempts: dict[tuple[object, ...], Attempt] = {}
    for question in source.questions():
        if all((question.id, method) in finished for method in methods):
            for method in methods:
                trace = source.trace(question.id, method)
                measures = measure_without_judge(trace, question)
                outcomes.append({"id": question.id, "method": method, **measures})
                attempts |= attempts_of(trace, question, contains_answer)
    _write_rows(folder / f"{source.name}.jsonl", outcomes, "id", add)
    verdicts = [asdict(attempt) for attempt in attempts.values()]
    _write_rows(benchmarks.gate_path(folder, source.name), verdicts, "question", add)
    with replacing(folder / "setup.json") as scratch:
        scratch.write_text(f"{json.dumps(setup, indent=2)}\n", "utf-8")


def ship_planted(sources: Sequence[Study], folder: Path) -> None:
    """The result takes the place of any earlier one for the same model."""
    _check_poolable(sources)
    for source in sources:
        if {run for _, run in source.finished()} != {PLANTED}:
            raise SkillRagError(f"{source.name} is not a planted study with a finished question.")
    if len({source.setup.collection for source in sources}) < len(sources):
        raise SkillRagError("Two of the studies are of one collection: give one of each.")
    with _empty_home():
        result = planted_result(sources)
    assert result
    if result.score is None:
        raise SkillRagError(f"There is nothing to ship. {result.note}")
    results = shipped.shipped_planted(folder) | {result.model: result}
    _write_json(folder / shipped.PLANTED_FILE, {it: to_json(its) for it, its in results.items()})


def ship_failures(sources: Sequence[Study], folder: Path) -> None:
    """The states are drawn in every way that the atlas offers, and only the points are kept."""
    _check_poolable(sources)
    for source in sources:
        check_choice("benchmark", source.name, benchmarks.BENCHMARKS)
    _write_json(folder / shipped.FAILURES_FILE, to_json(shipped.pooled_failures(sources)))


def _setup_of(source: Study) -> dict[str, Any]:
    return {k: v for k, v in source.setup.to_dict().items() if k not in ("collection", "passages")}


def _check_poolable(sources: Sequence[Study]) -> None:
    for source in sources:
        if _setup_of(source) != _setup_of(sources[0]):
            raise SkillRagError(f"{source.name} ran with another setup than {sources[0].name}.")


def _write_json(path: Path, value: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(f"{json.dumps(value, separators=(',', ':'))}\n", "utf-8")


def _write_rows(path: Path, rows: list[dict[str, Any]], question_key: str, add: bool) -> None:
    if add and path.exists():
        rerun = {row[question_key] for row in rows}
        recorded = map(json.loads, path.read_bytes().splitlines())
        rows = [*(row for row in recorded if row[question_key] not in rerun), *rows]
    with replacing(path) as scratch:
        scratch.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")


def _with_needed_states(source: Study) -> Iterator[tuple[str, Trace]]:
    """The map reads every round of `skill`, and the panels the last round of the hard questions."""
    hard = set(hard_questions(source, source.questions()))
    for question_id, run in source.finished():
        if run == "skill":
            yield run, source.trace(question_id, run, states=True)
        elif run in PANELS.values() and question_id in hard:
            trace = source.trace(question_id, run, states=True)
            rounds = [replace(it, states=None, check_states=None) for it in trace.rounds]
            rounds[-1] = replace(rounds[-1], states=trace.rounds[-1].states)
            yield run, replace(trace, rounds=tuple(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+")
    modes = parser.add_mutually_exclusive_group()
    for flag in ("--add", "--planted", "--failures"):
        modes.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    studies = [Study.open(name) for name in arguments.studies]
    if arguments.planted or arguments.failures:
        (ship_planted if arguments.planted else ship_failures)(studies, benchmarks.FOLDER)
        return
    for study in studies:
        if any(run == PLANTED for _, run in study.finished()):
            raise SkillRagError(f"{study.name} is a planted study: ship it with --planted.")
        if study.name in benchmarks.BENCHMARKS:
            ship_outcomes(study, benchmarks.FOLDER, arguments.add)
        elif study.name == STARTER:
            refresh_analysis(study_path(STARTER))
        else:
            ship_study(study, study_path(STARTER))


if __name__ == "__main__":
    main()
