"""How well each method did, what it cost, and how the methods differ."""

from itertools import combinations
from typing import Literal, get_args

from skillrag import intervals
from skillrag.analysis.encoding import Estimates
from skillrag.grading.scoring import score
from skillrag.grading.verdicts import judge, support_found
from skillrag.trace import Question, Trace

_Share = Literal[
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
_COMPARED: tuple[Measure, ...] = ("em", "acc", "f1", "all_support_found")

Measures = dict[Measure, float]
"""One question's measures under one method. Those that do not apply to it are absent."""
Outcomes = dict[str, dict[str, Measures]]
"""By method, then by question."""
MethodTable = dict[str, Estimates[Measure]]
"""By method, or by pair of methods."""


def measure(trace: Trace, question: Question) -> Measures:
    answered, right = trace.outcome == "answered", judge(trace.answer, question)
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
        measures |= {"em": scored.em, "acc": bool(right), "f1": scored.f1}
    elif right is False and not question.unanswerable:
        measures |= {"em": 0.0, "acc": 0.0, "f1": 0.0}
    if question.support:
        found = support_found(trace, question)
        measures |= {"support_found": found, "all_support_found": found == 1}
    if right is not None:
        measures["wrong_while_confident"] = answered and not right
        if answered:
            measures["accuracy_when_answering"] = right
    if question.unanswerable:
        measures["unanswerable_declined"] = not answered
    return measures


def summarise(outcomes: Outcomes) -> MethodTable:
    def column(method: str, name: Measure) -> list[float]:
        return [measures[name] for measures in outcomes[method].values() if name in measures]

    return {
        method: {name: intervals.share(column(method, name)) for name in get_args(_Share)}
        | {name: intervals.mean(column(method, name)) for name in get_args(_Mean)}
        for method in outcomes
    }


def differences(outcomes: Outcomes) -> MethodTable:
    """Each method less each earlier one, paired on the questions that both are measured on."""

    def gains(later: str, earlier: str, name: Measure) -> list[float]:
        pairs = ((its, outcomes[earlier].get(key, {})) for key, its in outcomes[later].items())
        return [new[name] - old[name] for new, old in pairs if name in new and name in old]

    return {
        f"{later} - {earlier}": {it: intervals.mean(gains(later, earlier, it)) for it in _COMPARED}
        for earlier, later in combinations(outcomes, 2)
    }
