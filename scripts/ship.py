"""For maintainers: make studies part of the assets.

`python -m scripts.ship STUDY` makes it the built-in study. Shipping `starter` itself works out its
analysis again.

With `--planted`, the studies are one model's planted experiments, and their pooled result joins
those of the other models. None of their text is shipped.
"""

import argparse
import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from skillrag.analysis import benchmarks, shipped
from skillrag.analysis.encoding import to_json
from skillrag.analysis.report import store_analysis
from skillrag.analysis.separability.planted import planted_result
from skillrag.calibration.planted_study import PLANTED
from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER, move_into_place, replacing, scratch_for
from skillrag.study.packed_states import pack_states, states_path
from skillrag.study.panel_runs import INVENTED_NOTE, PANELS, hard_questions
from skillrag.study.router_choices import CHOICES_NOTE
from skillrag.study.store import Study, study_path
from skillrag.trace import Trace


def ship_study(source: Study, path: Path) -> None:
    """Copy a study, with its maps and analysis worked out."""
    copy_study(source, path, source.finished())
    refresh_analysis(path)


def copy_study(source: Study, path: Path, runs: Collection[tuple[str, str]]) -> None:
    """These of its (question id, run), with only the states that the maps and panels read."""
    with scratch_for(path) as folder:
        scratch, wanted = folder / path.name, set(runs)
        stated = [(run, it) for run, it in _with_needed_states(source) if (it.id, run) in wanted]
        if stated:
            pack_states(stated, states_path(scratch))
        copy = Study(STARTER, scratch)
        copy.begin(source.setup, source.questions())
        for question_id, run in filter(wanted.__contains__, source.finished()):
            copy.add(run, source.trace(question_id, run))
        copy_notes(source, copy)
        if stated:
            move_into_place(states_path(scratch), states_path(path))
        move_into_place(scratch, path)


def copy_notes(source: Study, copy: Study) -> None:
    """Those that hold the model's work."""
    for name in (INVENTED_NOTE, CHOICES_NOTE):
        if note := source.note(name):
            copy.set_note(name, (copy.note(name) or {}) | note)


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


def ship_planted(sources: Sequence[Study], folder: Path) -> None:
    """The result takes the place of any earlier one for the same model."""
    shared_setup({source.name: source.setup.to_dict() for source in sources})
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
    write_json(folder / shipped.PLANTED_FILE, {it: to_json(its) for it, its in results.items()})


def shared_setup(setups: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """What these studies, by name, must have in common for their results to be pooled."""
    (first, shared), *others = (
        (name, {key: it for key, it in setup.items() if key not in ("collection", "passages")})
        for name, setup in setups.items()
    )
    for name, setup in others:
        if setup != shared:
            raise SkillRagError(f"{name} ran with another setup than {first}.")
    return shared


def write_json(path: Path, value: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(f"{json.dumps(value, separators=(',', ':'))}\n", "utf-8")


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
    parser.add_argument("--planted", action="store_true")
    arguments = parser.parse_args()
    study, *others = [Study.open(name) for name in arguments.studies]
    if arguments.planted:
        ship_planted([study, *others], benchmarks.FOLDER)
    elif others or study.setup.collection != STARTER or study.count(PLANTED)[0]:
        parser.error("Give one study of the starter, or planted studies with --planted.")
    elif study.name == STARTER:
        refresh_analysis(study_path(STARTER))
    else:
        ship_study(study, study_path(STARTER))


if __name__ == "__main__":
    main()
