"""The paper's four panels as numbers: where the hard questions end up under each run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillrag import intervals
from skillrag.analysis.fixability import FIXABLE, IRREDUCIBLE, Fix, fixability
from skillrag.analysis.maps import projection
from skillrag.analysis.maps.failure_table import CANNOT_TELL
from skillrag.analysis.maps.projection import FEWEST_POINTS, Trustworthiness
from skillrag.analysis.separability.silhouette import silhouette
from skillrag.grading.verdicts import ended_right, final_answer
from skillrag.study.panel_runs import PANELS, hard_questions
from skillrag.study.store import Study
from skillrag.trace import Estimate, Question

NOW_RIGHT = "now right"
UNANSWERABLE_DECLINED, UNANSWERABLE_ANSWERED = "unanswerable, declined", "unanswerable, answered"
_PROJECTION = "tsne"


@dataclass(frozen=True)
class Point:
    id: str
    question: str
    answer: str
    right: bool | None
    kind: str
    """Whether some skill fixed the question when each was tried."""
    group: str
    """What it is drawn and counted as: its kind if it is still wrong, or else how it ended."""
    skills: list[str]
    x: float
    y: float


@dataclass(frozen=True)
class Panel:
    run: str
    recorded: bool
    questions: int
    right: Estimate | None
    """Of the questions that have an answer, as are `still_wrong` and `silhouette`."""
    still_wrong: dict[str, int]
    cannot_tell: int
    unanswerable: int
    unanswerable_declined: int
    silhouette: Estimate | None
    points: list[Point]


@dataclass(frozen=True)
class Panels:
    questions: int
    left_out: int
    """Hard questions that some recorded panel has no run for, and that none therefore shows."""
    projection: str
    missing: list[str]
    note: str
    trustworthiness: Trustworthiness | None
    panels: dict[str, Panel]
    layer: int | None = None
    """The model's number for the layer that the states come from."""


def study_panels(
    study: Study, questions: Mapping[str, Question], fixes: Mapping[str, Fix]
) -> Panels:
    """The hard questions at each run's last state, projected together."""
    finished = set(study.finished())
    runs = [run for run in PANELS.values() if any(run == its for _, its in finished)]
    hard = hard_questions(study, questions.values())
    shown = [id_ for id_ in hard if all((id_, run) in finished for run in runs)]
    traces = {(id_, run): study.trace(id_, run, states=True) for run in runs for id_ in shown}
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
    kinds = {id_: fixability(fixes.get(id_)) for id_ in shown}

    def panel(run: str) -> Panel:
        own = {id_: trace for (id_, its), trace in traces.items() if its == run}
        right = {id_: ended_right(trace, questions[id_]) for id_, trace in own.items()}
        groups = {id_: _group(right[id_], questions[id_], kinds[id_]) for id_ in own}
        sizes = Counter(groups.values())
        judged = [
            it for id_, it in right.items() if it is not None and not questions[id_].unanswerable
        ]
        known = [it for it in own if groups[it] in (FIXABLE, IRREDUCIBLE) and (it, run) in vectors]
        states, labels = [vectors[id_, run] for id_ in known], [kinds[id_] for id_ in known]

        def point(id_: str) -> Point:
            trace, (x, y) = own[id_], places[id_, run]
            return Point(
                id=id_,
                question=trace.question,
                answer=final_answer(trace),
                right=right[id_],
                kind=kinds[id_],
                group=groups[id_],
                skills=[round_.skill for round_ in trace.rounds if round_.skill],
                x=round(x, 3),
                y=round(y, 3),
            )

        return Panel(
            run=run,
            recorded=run in runs,
            questions=len(own),
            right=intervals.share(judged),
            still_wrong={name: size for name, size in sizes.items() if name in kinds.values()},
            cannot_tell=sizes[CANNOT_TELL],
            unanswerable=sizes[UNANSWERABLE_DECLINED] + sizes[UNANSWERABLE_ANSWERED],
            unanswerable_declined=sizes[UNANSWERABLE_DECLINED],
            silhouette=silhouette(*map(np.array, (states, labels, known))),
            points=[point(id_) for id_ in own if (id_, run) in places],
        )

    missing = [run for run in PANELS.values() if run not in runs]
    panels = {letter: panel(run) for letter, run in PANELS.items()}
    layers = next((trace.fingerprint.model.layers for trace in traces.values()), ())
    layer = layers[projection.default_layer(len(layers))] if layers else None
    left_out = len(hard) - len(shown)
    return Panels(len(shown), left_out, _PROJECTION, missing, note, trust, panels, layer)


def _group(right: bool | None, question: Question, kind: str) -> str:
    if right is None:
        return CANNOT_TELL
    if question.unanswerable:
        return UNANSWERABLE_DECLINED if right else UNANSWERABLE_ANSWERED
    return NOW_RIGHT if right else kind


def _why_not(study: Study, questions: Mapping[str, Question], states: int) -> str:
    plain = PANELS["A"]
    traces = [trace for trace in study.traces(plain) if trace.id in questions]
    if not traces:
        return f"The panels start from the questions that {plain} gets wrong, and it was not run."
    if all(ended_right(trace, questions[trace.id]) is None for trace in traces):
        return "The panels need known answers, to tell which questions are still wrong."
    needed = f"at least {FEWEST_POINTS} states of questions that {plain} gets wrong"
    return f"The panels need {needed}, with every recorded panel's run, and there are {states}."
