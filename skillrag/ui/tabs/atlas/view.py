"""A study's table and map as plain data. The browser does the filtering, sorting and drawing."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from skillrag.analysis import shipped
from skillrag.analysis.fixability import study_fixes
from skillrag.analysis.maps import failure_table
from skillrag.analysis.maps.density import density
from skillrag.analysis.maps.drawn_map import DrawnMap
from skillrag.analysis.maps.failure_table import Row, failure_rows
from skillrag.analysis.maps.projection import (
    PROJECTIONS,
    Turn,
    directions,
    principal_components,
)
from skillrag.analysis.maps.purity import among_failures, what_separates
from skillrag.analysis.maps.regions import regions
from skillrag.analysis.maps.similar_failures import SimilarFailures
from skillrag.analysis.maps.study_maps import (
    layers_of,
    mapped_layer,
    study_map,
    turns_of,
    why_no_map,
)
from skillrag.analysis.separability.targets import router_reading_states
from skillrag.calibration.planted_study import PLANTED
from skillrag.errors import SkillRagError
from skillrag.settings import check_choice
from skillrag.storage.identity import digest
from skillrag.study.logs.importing import writers_of
from skillrag.study.logs.observing import observer_warning
from skillrag.study.marks import marks_version
from skillrag.study.store import Study
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import LOGGED
from skillrag.ui.shared.recordings import Recording, open_recording
from skillrag.ui.tabs.atlas.facets import facets_of

_SKETCH_COMPONENTS = 16
_BENCHMARKS = "benchmarks"
_Value = TypeVar("_Value")


def atlas_view(study: Study, request: dict[str, Any], report: Report = silent) -> dict[str, Any]:
    """The table is left out if the request's `table` names the version that is current."""
    request = {"projection": "umap"} | request
    check_choice("projection", request["projection"], tuple(PROJECTIONS))
    view = _benchmarks_view(request) if request.get(_BENCHMARKS) else _view(study, request, report)
    if request.get("table") == view["table"]["version"]:
        view["table"] = None
    return view | {"study": study.name, "has_benchmarks": shipped.has_failures()}


def _view(study: Study, request: dict[str, Any], report: Report) -> dict[str, Any]:
    report(Progress("Reading the attempts", 0, 3, "step"))
    recording = open_recording(study.name)
    rounds, marks = recording.rounds, marks_version(recording.collection)
    why = why_no_map(rounds)
    choice = None if why else _choice(request, recording.run, turns_of(rounds), layers_of(rounds))
    report(Progress("Judging the answers, and finding why they failed", 1, 3, "step"))
    table = _study_table(recording, marks)
    report(Progress("Placing the points, which is done once and then stored", 2, 3, "step"))
    drawn = choice and _study_map(recording, marks, *choice)
    return {"table": table, "map": drawn, "why_no_map": why}


def _benchmarks_view(request: dict[str, Any]) -> dict[str, Any]:
    if (it := shipped.shipped_failures()) is None:
        raise SkillRagError("This release has no map of the benchmarks.")
    turns = list(dict.fromkeys(each.turn for each in it.maps))
    layers = list(dict.fromkeys(each.layer for each in it.maps))
    turn, layer, projection = _choice(request, "skill", turns, layers)
    chosen = (turn, layers[layer], projection)
    drawn = next(each for each in it.maps if (each.turn, each.layer, each.projection) == chosen)
    about = {"study": _BENCHMARKS, "run": "", "model": it.model, "writer": ""}
    about |= {"router": it.separability["skill"].router_reading_states or ""}
    sizes = {"finished": it.questions, "planned": it.questions}
    table = _table(it.rows, _BENCHMARKS, **about, **sizes, turns=turns, layers=layers)
    return {"table": table, "map": _map(drawn, it.rows), "why_no_map": ""}


def _choice(
    request: dict[str, Any], run: str, turns: Sequence[Turn], layers: Sequence[int]
) -> tuple[Turn, int, str]:
    """The turn, the layer's position and the projection."""
    turn, layer = request.get("turn") or turns[0], request.get("layer")
    check_choice("kind of states", turn, turns)
    if layer is not None and layer not in layers:
        raise SkillRagError(f"There are no states from layer {layer!r}.")
    position = mapped_layer(run, turn, len(layers)) if layer is None else layers.index(layer)
    return turn, position, request["projection"]


@lru_cache(maxsize=4)
def _rows(recording: Recording, marks: int) -> list[Row]:
    return failure_rows(recording.study, recording.rounds)


@lru_cache(maxsize=4)
def _study_table(recording: Recording, marks: int) -> dict[str, Any]:
    study, run, rounds = recording.study, recording.run, recording.rounds
    return _table(
        _rows(recording, marks),
        run if run in (LOGGED, PLANTED) else "run",
        study=study.name,
        run=run,
        model=study.setup.model,
        writer=", ".join(writers_of(study)) or next((it.trace.writer for it in rounds), ""),
        warning=observer_warning(study.setup.model) if run == LOGGED else None,
        router=router_reading_states(rounds) or "",
        finished=sum(its == run for _, its in study.finished()),
        planned=len(recording.questions),
        turns=turns_of(rounds),
        layers=layers_of(rounds),
    )


def _table(rows: Sequence[Row], kind: str, **about: object) -> dict[str, Any]:
    order = list(range(len(rows)))
    if kind == LOGGED:
        order.sort(key=lambda row: _trust(rows[row]))
    table = about | {
        "kind": kind,
        "columns": {it.name: [getattr(row, it.name) for row in rows] for it in fields(Row)},
        "order": order,
        "facets": facets_of(rows, kind),
    }
    return table | {"version": digest(table)}


def _trust(row: Row) -> tuple[bool, bool, float]:
    """Lowest for the most suspect answer. A verdict counts for more than any guess."""
    wrong = row.result in (failure_table.WRONG, failure_table.WRONGLY_DECLINED)
    return not wrong, row.result in (failure_table.RIGHT, failure_table.DECLINED), row.confidence


@lru_cache(maxsize=16)
def _study_map(
    recording: Recording, marks: int, turn: Turn, layer: int, projection: str
) -> dict[str, Any]:
    study, rounds, questions = recording.study, recording.rounds, recording.questions
    failure_map = study_map(study, rounds, layer, projection, turn)
    drawn = DrawnMap.of(failure_map, projection, rounds, questions)
    # Enough of each state for the browser to find a selection's typical questions by itself.
    sketch = principal_components(directions(failure_map.vectors), _SKETCH_COMPONENTS)
    prediction = SimilarFailures(failure_map, study_fixes(study)).prediction(questions)
    return _map(drawn, _rows(recording, marks)) | {
        "sketch": _by_row(np.rint(100 * sketch).astype(int).tolist(), drawn, len(rounds)),
        "similar_failures": prediction.sentence if prediction else "",
    }


def _map(drawn: DrawnMap, rows: Sequence[Row]) -> dict[str, Any]:
    points = np.array([drawn.x, drawn.y]).T
    return {
        "turn": drawn.turn,
        "layer": drawn.layer,
        "projection": drawn.projection,
        "title": PROJECTIONS[drawn.projection],
        "x": _by_row(drawn.x, drawn, len(rows)),
        "y": _by_row(drawn.y, drawn, len(rows)),
        "density": density(points),
        "regions": [asdict(it) for it in regions(points, [rows[row] for row in drawn.rows])],
        "trustworthiness": asdict(drawn.trustworthiness),
        "separates": what_separates(drawn.purity),
        "among_failures": among_failures(drawn.evidence_among_failures),
    }


def _by_row(values: Sequence[_Value], drawn: DrawnMap, count: int) -> list[_Value | None]:
    """None for a row that has no place."""
    return list(map(dict(zip(drawn.rows, values, strict=True)).get, range(count)))
