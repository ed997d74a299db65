"""How well each method did, what it cost, and how the methods differ."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

from skillrag import intervals
from skillrag.analysis.encoding import Estimates
from skillrag.grading.judgement import Judgement
from skillrag.grading.scoring import normalise, score
from skillrag.grading.verdicts import declined, ended_right, support_found
from skillrag.loop.methods import METHODS
from skillrag.trace import Estimate, Question, Trace

_Share = Literal[
    "right",
    "em",
    "acc",
    "all_support_found",
    "abstained",
    "unsure",
    "wrong_while_confident",
    "accuracy_when_answering",
    "unanswerable_declined",
]
_Mean = Literal[
    "f1", "support_found", "rounds", "searches", "prompt_tokens", "written_tokens", "seconds"
]
Measure = Literal[_Share, _Mean]
_COMPARED: tuple[Measure, ...] = ("right", "em", "acc", "f1", "all_support_found")
_ONE_ROUND = [name for name, it in METHODS.items() if not it.retries]
_FIXED_COUNTS = {
    "rounds": _ONE_ROUND,
    "searches": [name for name in _ONE_ROUND if not METHODS[name].gather],
}

Measures = dict[Measure, float]
"""One question's measures under one method. Those that do not apply to it are absent."""
Outcomes = dict[str, dict[str, Measures]]
"""By method, then by question."""
MethodTable = dict[str, Estimates[Measure]]
"""By method, or by pair of methods."""


@dataclass(frozen=True)
class Verdicts:
    """How many of a method's runs the judge calls right and wrong."""

    right: int
    wrong: int
    unjudged: int
    cannot_tell: int
    """The unjudged runs that have a reference, and wait for a mark."""

    @classmethod
    def of(cls, judgements: Collection[Judgement]) -> "Verdicts":
        right, wrong, unjudged = map([it.right for it in judgements].count, (True, False, None))
        return cls(right, wrong, unjudged, sum(it.cannot_tell for it in judgements))


def contains_answer(answer: str, question: Question) -> bool | None:
    """The paper's ACC, unless a mark says otherwise. None without a reference or a mark."""

    def among(answers: tuple[str, ...]) -> bool:
        # ACC alone would fail a known answer such as "A", which normalises to nothing.
        own, *others = (normalise(it) or it.strip().lower() for it in (answer, *answers))
        return own in others

    if among(question.wrong_answers):
        return False
    if not question.gradable:
        return None
    return among(question.answers) or bool(score(answer, question.answers).acc)


def measure(trace: Trace, question: Question) -> Measures:
    """EM, ACC and F1 score the run's best attempt as the paper does. The rest use the judge."""
    right, answered = ended_right(trace, question), not declined(trace)
    contains = contains_answer(trace.answer, question)
    measures: Measures = {
        "abstained": trace.outcome == "abstained",
        "unsure": trace.outcome == "unsure",
        "rounds": len(trace.rounds),
        "searches": sum(len(round_.queries) for round_ in trace.rounds),
        "prompt_tokens": trace.cost.prompt_tokens,
        "written_tokens": trace.cost.written_tokens,
        "seconds": trace.cost.seconds,
    }
    if question.answers:
        scored = score(trace.answer, question.answers)
        measures |= {"em": scored.em, "acc": bool(contains), "f1": scored.f1}
    elif contains is False and not question.unanswerable:
        measures |= {"em": 0.0, "acc": 0.0, "f1": 0.0}
    if question.support:
        found = support_found(trace, question)
        measures |= {"support_found": found, "all_support_found": found == 1}
    if right is not None:
        measures |= {"right": right, "wrong_while_confident": answered and not right}
        if answered:
            measures["accuracy_when_answering"] = right
    if question.unanswerable:
        measures["unanswerable_declined"] = not answered
    return measures


def summarise(outcomes: Outcomes) -> MethodTable:
    def column(method: str, name: Measure) -> list[float]:
        return [measures[name] for measures in outcomes[method].values() if name in measures]

    def mean(method: str, name: Measure) -> Estimate | None:
        values = column(method, name)
        # A method without retries fixes these counts, so unseen questions cannot widen them.
        fixed = values and method in _FIXED_COUNTS.get(name, ())
        return intervals.mean(values, (min(values), max(values)) if fixed else None)

    return {
        method: {name: intervals.share(column(method, name)) for name in get_args(_Share)}
        | {name: mean(method, name) for name in get_args(_Mean)}
        for method in outcomes
    }


def differences(outcomes: Outcomes) -> MethodTable:
    """Each method less each earlier one, paired on the questions that both are measured on."""

    def gains(later: str, earlier: str, name: Measure) -> list[float]:
        pairs = ((its, outcomes[earlier].get(key, {})) for key, its in outcomes[later].items())
        return [new[name] - old[name] for new, old in pairs if name in new and name in old]

    return {
        f"{later} - {earlier}": {
            name: intervals.difference(gains(later, earlier, name)) for name in _COMPARED
        }
        for earlier, later in combinations(outcomes, 2)
    }
