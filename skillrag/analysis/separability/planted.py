"""The planted experiment's result: do hidden states show how much of the support was given?

Every question is seen in each condition, so its topic and wording cannot explain a difference.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.preprocessing import StandardScaler

from skillrag import intervals
from skillrag.analysis.maps.failure_map import RecordedRound
from skillrag.analysis.maps.projection import Turn, layer_vectors
from skillrag.analysis.separability.classifier import unseen_predictions
from skillrag.analysis.separability.controls import Sample, control_inputs
from skillrag.analysis.separability.linear_probe import FEWEST_PER_CLASS, Separability, separability
from skillrag.calibration.planted_study import CONDITIONS, PLANTED, condition_of
from skillrag.grading.verdicts import is_right_answer
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study
from skillrag.trace import Estimate, EvidenceState, Question

_CONTROLS = ("overlap_only", "reply_only", "circumstances_only", "together")
_FEWEST_IN_THREE = 20


@dataclass(frozen=True)
class Unseen:
    """Accuracies on one source, when trained on the others alone."""

    score: Estimate
    text_only: Estimate


@dataclass(frozen=True)
class PlantedTest(Separability):
    """`text_only` is the best control's score here: the question's words never vary."""

    sources: dict[str, int] = field(default_factory=dict)
    """Questions from each."""
    unseen: dict[str, Unseen] = field(default_factory=dict)


@dataclass(frozen=True)
class Planted(PlantedTest):
    """The plain figures are for the check turn's states."""

    model: str = ""
    attempt: PlantedTest | None = None
    """The same test on the attempt's states, which the paper reads."""
    all_or_none: PlantedTest | None = None
    """Two conditions, which every question has, where the main test has three."""
    right: dict[str, Estimate | None] = field(default_factory=dict)
    """The share of right answers in each condition, on the main test's questions."""


@dataclass(frozen=True)
class _Attempt:
    recorded: RecordedRound
    condition: EvidenceState
    question: Question
    source: str

    def sample(self, turn: Turn) -> Sample:
        # The rounds are independent attempts, and their order is nothing that the model sees.
        return replace(Sample.of(self.recorded, turn, self.condition, self.source), round=0)


def planted_result(studies: Sequence[Study]) -> Planted | None:
    """One test over planted studies of one model. Of several, each collection is a source."""
    attempts = [each for study in studies for each in _attempts(study, len(studies) > 1)]
    if not attempts:
        return None
    two = [each for each in attempts if each.condition != "partial"]
    three = [each for each in attempts if len(each.recorded.trace.rounds) == len(CONDITIONS)]
    # Only some kinds of question have a part, so mixing them in would let the kind tell.
    in_three = len(three) == len(attempts) or len(three) >= _FEWEST_IN_THREE * len(CONDITIONS)
    main = three if in_three else two
    verdicts: dict[str, list[bool]] = {}
    for each in main:
        if (right := is_right_answer(each.recorded.round.answer, each.question)) is not None:
            verdicts.setdefault(each.condition, []).append(right)
    return Planted(
        **vars(_test(main, "check")),
        model=studies[0].setup.model,
        attempt=_test(main, "attempt"),
        all_or_none=_test(two, "check") if in_three else None,
        right={name: intervals.share(verdicts[name]) for name in CONDITIONS if name in verdicts},
    )


def _attempts(study: Study, by_collection: bool) -> list[_Attempt]:
    traces, collection = list(study.traces(PLANTED, states=True)), study.setup.collection
    questions = {each.id: each for each in marked_questions_of(study)} if traces else {}
    found = []
    for trace in traces:
        question = questions[trace.id]
        source = collection if by_collection else question.source or collection
        found += [
            _Attempt(RecordedRound(trace, index), condition_of(round_), question, source)
            for index, round_ in enumerate(trace.rounds)
        ]
    return found


def _test(attempts: Sequence[_Attempt], turn: Turn) -> PlantedTest:
    samples = [each.sample(turn) for each in attempts]
    layers = attempts[0].recorded.trace.fingerprint.model.layers
    result = separability(samples, layers, _CONTROLS, turn, paired=True)
    sources = dict(Counter(each.source for each in samples if each.label == "none"))
    if result.layer is None:
        note = f"It needs at least {FEWEST_PER_CLASS} questions."
        return PlantedTest(result.classes, note, turn=turn, sources=sources)
    best = max((result.intervals[name] for name in _CONTROLS), key=lambda it: it.value)
    result = replace(result, text_only=best.value, intervals=result.intervals | {"text_only": best})
    unseen = _unseen(samples, sources, layers.index(result.layer or 0))
    return PlantedTest(**vars(result), sources=sources, unseen=unseen)


def _unseen(samples: Sequence[Sample], sources: dict[str, int], layer: int) -> dict[str, Unseen]:
    labels = np.unique([each.label for each in samples], return_inverse=True)[1]
    questions = np.array([each.question for each in samples])
    vectors = layer_vectors(np.array([each.states for each in samples]), layer)
    controls = control_inputs(samples, _CONTROLS).values()

    def accuracy(inputs: np.ndarray, unseen: np.ndarray) -> Estimate:
        hits = unseen_predictions(inputs, labels, unseen) == labels[unseen]
        counts = intervals.resampled_counts(questions[unseen])
        n = len(set(questions[unseen]))
        return intervals.percentile_interval(hits.mean(), counts @ hits / counts.sum(1), n, (0, 1))

    results = {}
    for source, size in sources.items():
        if min(size, sum(sources.values()) - size) >= FEWEST_PER_CLASS:
            unseen = np.array([each.source == source for each in samples])
            scaled = StandardScaler().fit(vectors[~unseen]).transform(vectors)
            best = max((accuracy(each, unseen) for each in controls), key=lambda it: it.value)
            results[source] = Unseen(accuracy(scaled, unseen), best)
    return results
