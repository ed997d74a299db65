"""A study's maps. Each is fitted once and stored, so its points never jump."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skillrag.analysis.cache import cached
from skillrag.analysis.maps.failure_map import FailureMap, RecordedRound, states_in, vectors_of
from skillrag.analysis.maps.projection import (
    FEWEST_POINTS,
    TURNS,
    Turn,
    check_enough,
    default_layer,
    project,
)
from skillrag.calibration.planted_study import PLANTED
from skillrag.errors import SkillRagError
from skillrag.study.store import Study, methods_of
from skillrag.trace import LOGGED

_PREFERRED_RUNS = (PLANTED, LOGGED, "skill", "probing")


def mapped_run(study: Study) -> str:
    """The run whose attempts are drawn: `skill`, or the nearest thing that the study has."""
    runs = {run for _, run in study.finished()}
    return next((run for run in (*_PREFERRED_RUNS, *methods_of(study)) if run in runs), "skill")


def mapped_rounds(study: Study) -> list[RecordedRound]:
    """The attempts after retrieval, failed or accepted, with or without hidden states."""
    run, found = mapped_run(study), []
    for trace in study.traces(run, states=True):
        failures = trace.failures
        found += [
            RecordedRound(trace, index)
            for index, it in enumerate(trace.rounds)
            if run == LOGGED or index in failures or (it.verdict.passed and not it.closed_book)
        ]
    return found


def with_states(rounds: Sequence[RecordedRound], turn: Turn) -> list[RecordedRound]:
    return [each for each in rounds if states_in(each.round, turn) is not None]


def turns_of(rounds: Sequence[RecordedRound]) -> list[Turn]:
    """Those with enough states for a map. The first is the default."""
    turns = [turn for turn in TURNS if len(with_states(rounds, turn)) >= FEWEST_POINTS]
    # An observer makes no attempt of its own.
    return turns[:1] if rounds and rounds[0].trace.method == LOGGED else turns


def layers_of(rounds: Sequence[RecordedRound]) -> tuple[int, ...]:
    stated = (it for turn in TURNS for it in rounds if states_in(it.round, turn) is not None)
    return next((it.trace.fingerprint.model.layers for it in stated), ())


def mapped_layer(run: str, turn: Turn, count: int) -> int:
    """The position of the probed layer that a map draws unless another is asked for."""
    # On train questions the check's later layers held as much of the evidence, and less topic.
    # An observer's check is another prompt, for which that was not measured.
    return count - 1 if turn == "check" and run != LOGGED else default_layer(count)


def why_no_map(rounds: Sequence[RecordedRound]) -> str:
    """Empty if there can be one."""
    most = max(len(with_states(rounds, turn)) for turn in TURNS)
    if rounds and not most and rounds[0].trace.method == LOGGED:
        return "There is no map, because no model has read these answers: import them with one."
    try:
        check_enough(most)
    except SkillRagError as error:
        return str(error)
    return ""


def study_map(
    study: Study,
    rounds: Sequence[RecordedRound] | None = None,
    layer: int | None = None,
    projection: str = "umap",
    turn: Turn | None = None,
) -> FailureMap:
    """`layer` is a position among the probed layers; `rounds` saves reading them again.

    While a study runs, new attempts join the stored map beside their neighbours. It is fitted
    afresh only when their number has doubled, and when the study ends.
    """
    rounds = mapped_rounds(study) if rounds is None else rounds
    if why := why_no_map(rounds):
        raise SkillRagError(why)
    run, turn = mapped_run(study), turn or turns_of(rounds)[0]
    drawn, default = with_states(rounds, turn), mapped_layer(run, turn, len(layers_of(rounds)))
    layer = default if layer is None else layer
    by_key = {(each.trace.id, each.index): each for each in drawn}

    def fit() -> dict[str, Any]:
        points = project(vectors_of(drawn, turn, layer), projection)
        return {"failures": list(by_key), "coordinates": points.astype(float).round(4).tolist()}

    def usable(stored: dict[str, Any]) -> bool:
        fitted = sum(tuple(key) in by_key for key in stored["failures"])
        return fitted == len(by_key) or (2 * fitted > len(by_key) and _unfinished(study, run))

    usual = (run, turn, layer, projection) == ("skill", "attempt", default, "umap")
    name = "map" if usual else f"map-{run}-{projection}-{layer}"
    stored = cached(study, name if turn == "attempt" else f"{name}-{turn}", fit, usable)
    pairs = zip(map(tuple, stored["failures"]), stored["coordinates"], strict=True)
    points = {key: point for key, point in pairs if key in by_key}
    fitted = FailureMap([by_key[it] for it in points], np.array([*points.values()]), turn, layer)
    coordinates = [
        points.get(key) or fitted.place(np.asarray(states_in(each.round, turn)))
        for key, each in by_key.items()
    ]
    return FailureMap(drawn, np.array(coordinates), turn, layer)


def _unfinished(study: Study, run: str) -> bool:
    ended = {question_id for question_id, its in study.finished() if its == run}
    return len(ended | set(study.errors())) < len(study.questions())
