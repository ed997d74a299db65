"""The paper's four panels as numbers: where the hard questions end up under each run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from skillrag import intervals
from skillrag.analysis.fixability import FIXABLE, IRREDUCIBLE, Fix, fixability
from skillrag.analysis.maps.projection import FEWEST_POINTS, layer_vectors, project, trustworthiness
from skillrag.analysis.separability.silhouette import silhouette
from skillrag.grading.verdicts import judge
from skillrag.study.panel_runs import PANELS, hard_questions
from skillrag.study.store import Study
from skillrag.trace import Question, States, Trace

_PROJECTION = "tsne"


def study_panels(
    study: Study, questions: Mapping[str, Question], fixes: Mapping[str, Fix]
) -> dict[str, Any]:
    """The questions that panel A's run gets wrong, at each run's last state, projected together."""
    hard, finished = hard_questions(study, questions.values()), set(study.finished())
    runs = {run for _, run in finished}
    panels, vectors = {}, []
    for letter, run in PANELS.items():
        traces = [study.trace(id_, run, states=True) for id_ in hard if (id_, run) in finished]
        panel, its_vectors = _panel(traces, questions, fixes)
        panels[letter] = {"run": run, "recorded": run in runs, **panel}
        vectors += its_vectors
    result = {
        "questions": len(hard),
        "projection": _PROJECTION,
        "missing": [run for run in PANELS.values() if run not in runs],
        "note": "",
        "trustworthiness": None,
        "panels": panels,
    }
    points = [point for panel in panels.values() for point in panel["points"]]
    # A state that several runs share must be one point, or it would look like a tight cluster.
    distinct, rows = np.unique(np.array(vectors), axis=0, return_inverse=True)
    if len(distinct) < FEWEST_POINTS:
        for panel in panels.values():
            panel["points"] = []
        return result | {"note": _why_not(study, questions, len(distinct))}
    coordinates = project(distinct, _PROJECTION)
    for point, (x, y) in zip(points, coordinates[rows].tolist(), strict=True):
        point.update(x=round(x, 3), y=round(y, 3))
    return result | {"trustworthiness": trustworthiness(distinct, coordinates)}


def _panel(
    traces: list[Trace], questions: Mapping[str, Question], fixes: Mapping[str, Fix]
) -> tuple[dict[str, Any], list[States]]:
    verdicts = {each.id: judge(each.answer, questions[each.id]) for each in traces}
    kinds = {each.id: fixability(fixes.get(each.id)) for each in traces}
    vectors = {
        each.id: layer_vectors(states)
        for each in traces
        if (states := each.rounds[-1].states) is not None
    }
    points = [
        {
            "id": each.id,
            "question": each.question,
            "answer": each.answer,
            "right": verdicts[each.id],
            "kind": kinds[each.id],
            "skills": [round_.skill for round_ in each.rounds if round_.skill],
        }
        for each in traces
        if each.id in vectors
    ]
    wrong = [question_id for question_id, right in verdicts.items() if right is False]
    typed = [id_ for id_ in wrong if kinds[id_] in (FIXABLE, IRREDUCIBLE) and id_ in vectors]
    labels = np.array([kinds[id_] for id_ in typed])
    width = typed and silhouette(np.array([vectors[id_] for id_ in typed]), labels, np.array(typed))
    right = intervals.share([verdict for verdict in verdicts.values() if verdict is not None])
    return {
        "questions": len(traces),
        "right": asdict(right) if right else None,
        "still_wrong": dict(Counter(kinds[question_id] for question_id in wrong)),
        "silhouette": asdict(width) if width else None,
        "points": points,
    }, list(vectors.values())


def _why_not(study: Study, questions: Mapping[str, Question], states: int) -> str:
    plain = PANELS["A"]
    verdicts = [
        judge(each.answer, questions[each.id])
        for each in study.traces(plain)
        if each.id in questions
    ]
    if not verdicts:
        return f"The panels start from the questions that {plain} gets wrong, and it was not run."
    if all(verdict is None for verdict in verdicts):
        return "The panels need known answers, to tell which questions are still wrong."
    return (
        f"The panels need at least {FEWEST_POINTS} states of questions that {plain} gets wrong, "
        f"and there are {states}."
    )
