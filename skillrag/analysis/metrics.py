"""How well each method did, what it cost, and how the methods differ."""

from collections.abc import Mapping
from itertools import combinations

from skillrag import intervals
from skillrag.grading.scoring import score
from skillrag.grading.verdicts import judge, support_found
from skillrag.trace import Estimate, Question, Trace

Measures = dict[str, float]
"""One question's measures under one method. Those that do not apply to it are absent."""

_SHARES = (
    "em",
    "acc",
    "all_support_found",
    "abstained",
    "unsure",
    "wrong_while_confident",
    "accuracy_when_answering",
    "unanswerable_declined",
)
_MEANS = (
    "f1",
    "support_found",
    "rounds",
    "searches",
    "prompt_tokens",
    "written_tokens",
    "seconds",
)
_COMPARED = ("em", "acc", "f1", "all_support_found")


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


def summarise(by_question: Mapping[str, Measures]) -> dict[str, Estimate | None]:
    def column(name: str) -> list[float]:
        return [measures[name] for measures in by_question.values() if name in measures]

    shares = {name: intervals.share(column(name)) for name in _SHARES}
    return shares | {name: intervals.mean(column(name)) for name in _MEANS}


def differences(
    by_method: Mapping[str, Mapping[str, Measures]],
) -> dict[str, dict[str, Estimate | None]]:
    """Each method less each earlier one, paired on the questions that both are measured on."""
    return {
        f"{later} - {earlier}": {
            name: intervals.mean(
                [
                    float(measures[name]) - by_method[earlier][key][name]
                    for key, measures in by_method[later].items()
                    if name in measures and name in by_method[earlier].get(key, {})
                ]
            )
            for name in _COMPARED
        }
        for earlier, later in combinations(by_method, 2)
    }
