"""The paper's four panels as numbers: where the hard questions end up under each run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillrag import intervals
from skillrag.analysis.fixability import FIXABLE, IRREDUCIBLE, Fix, fixability
from skillrag.analysis.maps import projection
from skillrag.analysis.maps.projection import FEWEST_POINTS, Trustworthiness
from skillrag.analysis.separability.silhouette import silhouette
from skillrag.grading.verdicts import judge
from skillrag.study.panel_runs import PANELS, hard_questions
from skillrag.study.store import Study
from skillrag.trace import Estimate, Question, Trace

_PROJECTION = "tsne"


@dataclass(frozen=True)
class Point:
    id: str
    question: str
    answer: str
    right: bool | None
    kind: str
    skills: list[str]
    x: float
    y: float


@dataclass(frozen=True)
class Panel:
    run: str
    recorded: bool
    questions: int
    right: Estimate | None
    still_wrong: dict[str, int]
    silhouette: Estimate | None
    points: list[Point]


@dataclass(frozen=True)
class Panels:
    questions: int
    projection: str
    missing: list[str]
    note: str
    trustworthiness: Trustworthiness | None
    panels: dict[str, Panel]


def study_panels(
    study: Study, questions: Mapping[str, Question], fixes: Mapping[str, Fix]
) -> Panels:
    """The questions that panel A's run gets wrong, at each run's last state, projected together."""
    hard, finished = hard_questions(study, questions.values()), set(study.finished())
    keys = [(id_, run) for run in PANELS.values() for id_ in hard if (id_, run) in finished]
    traces = {key: study.trace(*key, states=True) for key in keys}
    vectors = {
        key: projection.layer_vectors(states)
        for key, trace in traces.items()
        if (states := trace.rounds[-1].states) is not None
    }
    # A state that several runs share must be one point, or it would look like a tight cluster.
    distinct, rows = np.unique(np.array(list(vectors.values())), axis=0, return_inverse=True)
    if len(distinct) < FEWEST_POINTS:
        places, trust, note = {}, None, _why_not(study, questions, len(distinct))
    else:
        coordinates = projection.project(distinct, _PROJECTION)
        places = dict(zip(vectors, coordinates[rows].tolist(), strict=True))
        trust, note = projection.trustworthiness(distinct, coordinates), ""
    missing = [run for run in PANELS.values() if all(run != its for _, its in finished)]
    kinds = {id_: fixability(fixes.get(id_)) for id_ in hard}

    def panel(run: str) -> Panel:
        own = {id_: trace for (id_, its), trace in traces.items() if its == run}
        right = {id_: judge(trace.answer, questions[id_]) for id_, trace in own.items()}
        wrong = [id_ for id_ in own if right[id_] is False]
        known = [it for it in wrong if kinds[it] in (FIXABLE, IRREDUCIBLE) and (it, run) in vectors]
        states, labels = [vectors[id_, run] for id_ in known], [kinds[id_] for id_ in known]
        return Panel(
            run=run,
            recorded=run not in missing,
            questions=len(own),
            right=intervals.share([verdict for verdict in right.values() if verdict is not None]),
            still_wrong=Counter(kinds[id_] for id_ in wrong),
            silhouette=silhouette(*map(np.array, (states, labels, known))),
            points=[
                _point(trace, right[id_], kinds[id_], *places[id_, run])
                for id_, trace in own.items()
                if (id_, run) in places
            ],
        )

    panels = {letter: panel(run) for letter, run in PANELS.items()}
    return Panels(len(hard), _PROJECTION, missing, note, trust, panels)


def _point(trace: Trace, right: bool | None, kind: str, x: float, y: float) -> Point:
    skills, place = [it.skill for it in trace.rounds if it.skill], (round(x, 3), round(y, 3))
    return Point(trace.id, trace.question, trace.answer, right, kind, skills, *place)


def _why_not(study: Study, questions: Mapping[str, Question], states: int) -> str:
    plain = PANELS["A"]
    traces = [trace for trace in study.traces(plain) if trace.id in questions]
    if not traces:
        return f"The panels start from the questions that {plain} gets wrong, and it was not run."
    if all(judge(trace.answer, questions[trace.id]) is None for trace in traces):
        return "The panels need known answers, to tell which questions are still wrong."
    needed = f"at least {FEWEST_POINTS} states of questions that {plain} gets wrong"
    return f"The panels need {needed}, and there are {states}."
