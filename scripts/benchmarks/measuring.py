"""All that is kept of a test question's runs: numbers, labels and hidden states, and no text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field

from skillrag.analysis.fixability import study_fixes
from skillrag.analysis.gate_curves import Attempt, attempts_of
from skillrag.analysis.maps.failure_map import RecordedRound, states_in
from skillrag.analysis.maps.failure_table import Row, failure_rows
from skillrag.analysis.maps.projection import TURNS, Turn
from skillrag.analysis.maps.study_maps import layers_of, mapped_rounds
from skillrag.analysis.metrics import Measures, measure
from skillrag.analysis.separability.controls import Sample
from skillrag.analysis.separability.targets import labelled_failures, router_reading_states
from skillrag.loop.evidence import word_overlap
from skillrag.loop.methods import METHODS
from skillrag.study.store import Study
from skillrag.trace import States


@dataclass(frozen=True)
class Point:
    """An attempt after retrieval."""

    row: Row
    labels: dict[str, str]
    """By the target of a separability test that it takes part in."""
    question: str
    reply: str
    overlap: tuple[float, ...]
    prompt_length: int
    """These four are the controls' inputs, as `Sample.without_text` gives them."""
    enough: float | None
    """The probes' probability that all the support is there."""
    word_overlap: float
    states: Annotated[dict[Turn, Any], Field(exclude=True)] = field(default_factory=dict)

    def sample(self, target: str, turn: Turn, source: str) -> Sample:
        states: States = self.states[turn]
        known = (self.labels[target], self.question, self.row.round - 1, self.prompt_length)
        return Sample(states, *known, source, self.reply, overlap=self.overlap)


@dataclass(frozen=True)
class Measured:
    id: str
    outcomes: dict[str, Measures]
    """By method."""
    attempts: list[Attempt]
    points: list[Point]


@dataclass(frozen=True)
class Part:
    """Some questions of one experiment."""

    experiment: str
    setup: dict[str, Any]
    layers: tuple[int, ...]
    router_reading_states: str | None
    questions: list[Measured]


def measure_part(experiment: str, study: Study, runs: Sequence[str], states: bool) -> Part:
    """Of the questions that have finished every one of `runs`."""
    rounds = mapped_rounds(study)
    finished, points = set(study.finished()), _points(study, rounds, states)
    measured = []
    for question in study.questions():
        if finished.issuperset((question.id, run) for run in runs):
            traces = {it: study.trace(question.id, it) for it in METHODS if it in runs}
            attempts = {
                k: v for it in traces.values() for k, v in attempts_of(it, question).items()
            }
            outcomes = {method: measure(trace, question) for method, trace in traces.items()}
            measured.append(
                Measured(question.id, outcomes, [*attempts.values()], points[question.id])
            )
    setup = study.setup.to_dict()
    return Part(experiment, setup, layers_of(rounds), router_reading_states(rounds), measured)


def _points(study: Study, rounds: Sequence[RecordedRound], states: bool) -> dict[str, list[Point]]:
    questions = {it.id: it for it in study.questions()}
    labels: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for target, samples in labelled_failures(study, rounds, questions, study_fixes(study)).items():
        for sample in samples:
            labels[sample.question, sample.round][target] = sample.label
    points = defaultdict(list)
    for each, row in zip(rounds, failure_rows(study, rounds), strict=True):
        round_, asked = each.round, each.trace.question
        sample = Sample.of(each, "attempt", "", "").without_text()
        point = Point(
            row=row.without_text(),
            labels=labels[asked, each.index],
            question=sample.question,
            reply=sample.reply,
            overlap=sample.overlap,
            prompt_length=sample.prompt_length,
            enough=round_.evidence.enough if round_.evidence else None,
            word_overlap=word_overlap(asked, round_.passages),
        )
        kept = {it: found for it in TURNS if (found := states_in(round_, it)) is not None}
        points[row.id].append(replace(point, states=kept if states else {}))
    return points
