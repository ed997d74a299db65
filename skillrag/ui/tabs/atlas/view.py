"""A study's table and map as plain data. The browser does the filtering, sorting and drawing."""

from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any

import numpy as np

from skillrag.analysis.maps import landmarks
from skillrag.analysis.maps.failure_map import vectors_of
from skillrag.analysis.maps.failure_table import Row, failure_rows
from skillrag.analysis.maps.projection import (
    PROJECTIONS,
    default_layer,
    directions,
    principal_components,
    trustworthiness,
)
from skillrag.analysis.maps.study_maps import layers_of, study_map
from skillrag.errors import SkillRagError
from skillrag.settings import check_choice
from skillrag.storage.identity import digest
from skillrag.study.marks import marks_version
from skillrag.study.store import Study
from skillrag.tasks import Progress, Report, silent
from skillrag.ui.shared.recordings import Recording, open_recording
from skillrag.ui.tabs.atlas.facets import facets_of

_SKETCH_COMPONENTS = 16


def atlas_view(study: Study, request: dict[str, Any], report: Report = silent) -> dict[str, Any]:
    """The table is left out if the request's `table` names the version that is current."""
    report(Progress("Reading the failures", 0, 3, "step"))
    recording = open_recording(study.name)
    layers = layers_of(recording.failures)
    layer, projection = request.get("layer"), request.get("projection", "umap")
    check_choice("projection", projection, tuple(PROJECTIONS))
    if layer is not None and layer not in layers:
        raise SkillRagError(f"The study {study.name!r} has no states from layer {layer!r}.")
    position = default_layer(len(layers)) if layer is None else layers.index(layer)
    report(Progress("Judging the answers, and finding why they failed", 1, 3, "step"))
    table = _table(recording, marks_version(recording.collection))
    report(Progress("Placing the points, which is done once and then stored", 2, 3, "step"))
    return {
        "table": None if request.get("table") == table["version"] else table,
        "map": None if recording.why_no_map else _map(recording, position, projection),
        "why_no_map": recording.why_no_map,
    }


@lru_cache(maxsize=4)
def _table(recording: Recording, marks: int) -> dict[str, Any]:
    study = recording.study
    rows = failure_rows(study, recording.failures)
    table = {
        "study": study.name,
        "run": recording.run,
        "model": study.setup.model,
        "finished": sum(run == recording.run for _, run in study.finished()),
        "planned": len(recording.questions),
        "layers": layers_of(recording.failures),
        "columns": {it.name: [getattr(row, it.name) for row in rows] for it in fields(Row)},
        "facets": facets_of(rows),
    }
    return table | {"version": digest(table)}


@lru_cache(maxsize=16)
def _map(recording: Recording, layer: int, projection: str) -> dict[str, Any]:
    failures = recording.failures
    points = study_map(recording.study, failures, layer, projection).coordinates
    vectors = vectors_of(failures, layer)
    # Enough of each state for the browser to find a selection's typical questions by itself.
    sketch = principal_components(directions(vectors), _SKETCH_COMPONENTS)
    return {
        "layer": layers_of(failures)[layer],
        "projection": projection,
        "title": PROJECTIONS[projection],
        "x": points[:, 0].round(4).tolist(),
        "y": points[:, 1].round(4).tolist(),
        "sketch": np.rint(100 * sketch).astype(int).tolist(),
        "density": landmarks.density(points),
        "keywords": landmarks.keywords(points, [each.trace.question for each in failures]),
        "trustworthiness": asdict(trustworthiness(vectors, points)),
    }
