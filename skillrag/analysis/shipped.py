"""Results that were measured on benchmarks and ship without any of their text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from skillrag.analysis.benchmarks import BENCHMARKS, FOLDER
from skillrag.analysis.fixability import study_fixes
from skillrag.analysis.maps.drawn_map import DrawnMap
from skillrag.analysis.maps.failure_map import FailureMap, RecordedRound, vectors_of
from skillrag.analysis.maps.failure_table import Row, failure_rows
from skillrag.analysis.maps.projection import PROJECTIONS, project
from skillrag.analysis.maps.study_maps import (
    layers_of,
    mapped_rounds,
    turns_of,
    why_no_map,
    with_states,
)
from skillrag.analysis.separability import targets
from skillrag.analysis.separability.linear_probe import Separability
from skillrag.analysis.separability.planted import Planted
from skillrag.errors import SkillRagError
from skillrag.study.store import Study
from skillrag.trace import Question

PLANTED_FILE, FAILURES_FILE = "planted.json", "failures.json"
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class BenchmarkFailures:
    """The attempts of several benchmarks' studies, mapped and tested together."""

    model: str
    questions: int
    rows: list[Row]
    maps: list[DrawnMap]
    separability: dict[str, Separability]


def shipped_planted(folder: Path | None = None) -> dict[str, Planted]:
    """By model, in the order in which they were shipped."""
    return _read((folder or FOLDER) / PLANTED_FILE, dict[str, Planted]) or {}


def shipped_failures() -> BenchmarkFailures | None:
    return _read(FOLDER / FAILURES_FILE, BenchmarkFailures)


def has_failures() -> bool:
    return (FOLDER / FAILURES_FILE).exists()


def _read(path: Path, kind: type[_Value]) -> _Value | None:
    if not path.exists():
        return None
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValueError as error:
        raise SkillRagError(f"{path} is damaged: install Skill-RAG again.") from error


def pooled_failures(studies: Sequence[Study]) -> BenchmarkFailures:
    """Each study is named after its benchmark, which becomes its questions' source."""
    rounds: list[RecordedRound] = []
    rows: list[Row] = []
    questions: dict[str, Question] = {}
    samples: targets.Samples = {name: [] for name in targets.TARGETS}
    for study in studies:
        source, its = BENCHMARKS[study.name], mapped_rounds(study)
        asked = {each.id: replace(each, source=source) for each in study.questions()}
        labelled = targets.labelled_failures(study, its, asked, study_fixes(study))
        samples = {name: samples[name] + labelled[name] for name in samples}
        ids = {id_: f"{study.name}/{id_}" for id_ in asked}
        questions |= {ids[id_]: question for id_, question in asked.items()}
        rounds += [replace(it, trace=replace(it.trace, id=ids[it.trace.id])) for it in its]
        rows += [
            replace(row.without_text(), id=ids[row.id], data_set=source)
            for row in failure_rows(study, its)
        ]
    if why := why_no_map(rounds):
        raise SkillRagError(why)
    maps, layers = [], range(len(layers_of(rounds)))
    for turn, layer, projection in product(turns_of(rounds), layers, PROJECTIONS):
        drawn = with_states(rounds, turn)
        points = project(vectors_of(drawn, turn, layer), projection)
        failure_map = FailureMap(drawn, points, turn, layer)
        maps.append(DrawnMap.of(failure_map, projection, rounds, questions))
    separability = targets.measure_targets(samples, rounds, layers_of(rounds))
    return BenchmarkFailures(studies[0].setup.model, len(questions), rows, maps, separability)
