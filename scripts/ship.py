"""For maintainers: make studies part of the assets.

`python -m scripts.ship STUDY...` makes a study that is named after a benchmark that
benchmark's recorded outcomes, and any other the built-in study. With `--add`, a benchmark keeps its
other recorded questions, so that it can be run in parts on several machines. Shipping `starter`
itself works out its analysis again.
"""

import argparse
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from skillrag.analysis import benchmarks
from skillrag.analysis.gate_curves import Attempt, attempts_of
from skillrag.analysis.metrics import contains_answer, measure_without_judge
from skillrag.analysis.report import store_analysis
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import SHIPPED, load_calibration
from skillrag.loop.methods import METHODS
from skillrag.storage.home import STARTER, home, move_into_place, replacing, scratch_for
from skillrag.study.packed_states import pack_states, states_path
from skillrag.study.panel_runs import INVENTED_NOTE, PANELS, hard_questions
from skillrag.study.store import Study, study_path
from skillrag.trace import Trace


def ship_study(source: Study, path: Path) -> None:
    """Copy a study, with its maps and analysis worked out and only the states that they read."""
    with scratch_for(path) as folder:
        scratch = folder / path.name
        pack_states(_with_needed_states(source), states_path(scratch))
        shipped = Study(STARTER, scratch)
        shipped.begin(source.setup, source.questions())
        for question_id, run in source.finished():
            shipped.add(run, source.trace(question_id, run))
        if invented := source.note(INVENTED_NOTE):
            shipped.set_note(INVENTED_NOTE, invented)
        _analyse_afresh(shipped)
        move_into_place(states_path(scratch), states_path(path))
        move_into_place(scratch, path)


def refresh_analysis(path: Path) -> None:
    """Bring a shipped study's stored results up to date. Its maps and states stay as they are."""
    with scratch_for(path) as folder:
        for part in (path, states_path(path)):
            shutil.copyfile(part, folder / part.name)
        _analyse_afresh(Study(STARTER, folder / path.name))
        move_into_place(folder / path.name, path)


def _analyse_afresh(study: Study) -> None:
    """In an empty home, so that the maintainer's marks and cached results stay out of it."""
    for result in ("analysis", "fixes"):
        study.set_note(result, None)
    with TemporaryDirectory() as empty, patch.dict(os.environ, SKILLRAG_HOME=empty):
        store_analysis(study)


def ship_calibration(source: Study) -> None:
    """Replace the shipped calibration with the one that the study ran with."""
    fingerprint = source.trace(*source.finished()[0]).fingerprint
    for path in (home() / "calibrations").glob("*.safetensors"):
        if load_calibration(path).card.fingerprint == fingerprint:
            shutil.rmtree(SHIPPED)
            SHIPPED.mkdir()
            shutil.copyfile(path, SHIPPED / path.name)


def ship_outcomes(source: Study, folder: Path, add: bool = False) -> None:
    """Each question's measures, and the gate's verdicts: none of the benchmark's text.

    A question that some of the study's methods have yet to finish is left out.
    """
    setup = {k: v for k, v in source.setup.to_dict().items() if k not in ("collection", "passages")}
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
            earlier = (replace(round_, states=None) for round_ in trace.rounds[:-1])
            yield run, replace(trace, rounds=(*earlier, trace.rounds[-1]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+")
    parser.add_argument("--add", action="store_true")
    arguments = parser.parse_args()
    for study in map(Study.open, arguments.studies):
        if study.name in benchmarks.BENCHMARKS:
            ship_outcomes(study, benchmarks.FOLDER, arguments.add)
        elif study.name == STARTER:
            refresh_analysis(study_path(STARTER))
        else:
            ship_study(study, study_path(STARTER))
            ship_calibration(study)
