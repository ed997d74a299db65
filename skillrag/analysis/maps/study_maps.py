"""A study's maps. Each is fitted once and stored, so its points never jump."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skillrag.analysis.cache import cached
from skillrag.analysis.maps.failure_map import FailureMap, FailureState, failure_states, vectors_of
from skillrag.analysis.maps.projection import check_enough, default_layer, project
from skillrag.study.store import Study, methods_of


def mapped_run(study: Study) -> str:
    """The run whose failures are drawn: `skill`, or the nearest thing that the study has."""
    return next(iter(methods_of(study)), "skill")


def study_failures(study: Study) -> list[FailureState]:
    return failure_states(study.traces(mapped_run(study), states=True))


def study_map(
    study: Study,
    failures: Sequence[FailureState] | None = None,
    layer: int | None = None,
    projection: str = "umap",
) -> FailureMap:
    """`layer` is a position among the probed layers; `failures` saves reading them again.

    While a study runs, new failures join the stored map beside their neighbours. It is fitted
    afresh only when their number has doubled, and when the study ends.
    """
    failures = study_failures(study) if failures is None else failures
    check_enough(len(failures))
    run, default = failures[0].trace.method, default_layer(len(layers_of(failures)))
    layer = default if layer is None else layer
    by_key = {(failure.trace.id, failure.index): failure for failure in failures}

    def fit() -> dict[str, Any]:
        points = project(vectors_of(failures, layer), projection)
        return {"failures": list(by_key), "coordinates": points.astype(float).round(4).tolist()}

    def usable(stored: dict[str, Any]) -> bool:
        fitted = sum(tuple(key) in by_key for key in stored["failures"])
        return fitted == len(by_key) or (2 * fitted > len(by_key) and _unfinished(study, run))

    usual = (run, layer, projection) == ("skill", default, "umap")
    stored = cached(study, "map" if usual else f"map-{run}-{projection}-{layer}", fit, usable)
    pairs = zip(map(tuple, stored["failures"]), stored["coordinates"], strict=True)
    points = {key: point for key, point in pairs if key in by_key}
    fitted = FailureMap([by_key[key] for key in points], np.array(list(points.values())), layer)
    coordinates = [
        points.get(key) or fitted.place(np.asarray(failure.round.states))
        for key, failure in by_key.items()
    ]
    return FailureMap(failures, np.array(coordinates), layer)


def layers_of(failures: Sequence[FailureState]) -> tuple[int, ...]:
    return failures[0].trace.fingerprint.model.layers if failures else ()


def _unfinished(study: Study, run: str) -> bool:
    ended = {question_id for question_id, its in study.finished() if its == run}
    return len(ended | set(study.errors())) < len(study.questions())
