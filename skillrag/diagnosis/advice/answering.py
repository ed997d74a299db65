"""Advice on the gate, the router and the model, from attempts that are already recorded."""

from collections.abc import Iterator
from dataclasses import replace

from skillrag.diagnosis import causes
from skillrag.diagnosis.advice.finding import Advice, measured
from skillrag.diagnosis.breakdown import Breakdown, Graded
from skillrag.grading.verdicts import ended_right, is_right
from skillrag.loop.methods import METHODS
from skillrag.settings import THRESHOLDS
from skillrag.study.forced_skills import FORCED_RUNS


def lower_threshold(found: Breakdown) -> Iterator[Advice]:
    if not found.caused_by(causes.GATE_REJECTED):
        return
    right, wrong = found.judged(True), found.caused_by(causes.GATE_REJECTED)
    attempts = {
        each.question.id: [
            (round_.confidence, is_right(round_.answer, each.question))
            for round_ in each.trace.rounds
        ]
        for each in [*right, *wrong]
    }

    def at(threshold: float) -> Advice:
        def ends_right(each: Graded) -> bool:
            for confidence, correct in attempts[each.question.id]:
                if confidence >= threshold:
                    return correct
            # A run that was accepted would go on to attempts that nobody recorded.
            return bool(each.right) and each.trace.outcome != "answered"

        return measured(
            f"Accept more: set the threshold to {threshold:.2f}",
            "By the recorded confidences, the gate then accepts the right attempt for {}",
            wrong,
            ends_right,
            "spoils {}",
            right,
            lambda each: not ends_right(each),
        )

    yield max(map(at, reversed(THRESHOLDS)), key=lambda advice: (advice.net, len(advice.helped)))


def higher_threshold(found: Breakdown) -> Iterator[Advice]:
    wrong = [each for each in found.caused_by(causes.GATE_PASSED) if _accepted(each)]
    right = [each for each in found.judged(True) if _accepted(each)]
    if not wrong:
        return

    def at(threshold: float) -> Advice:
        def turned_down(each: Graded) -> bool:
            return each.trace.rounds[-1].confidence < threshold

        return measured(
            f"Accept less: set the threshold to {threshold:.2f}",
            "By the recorded confidences, the gate then turns down {}",
            wrong,
            turned_down,
            "turns down {}",
            right,
            turned_down,
        )

    if options := [advice for advice in map(at, THRESHOLDS) if advice.helped]:
        yield max(options, key=lambda advice: advice.net)


def other_runs(found: Breakdown) -> Iterator[Advice]:
    """The best other method and the best forced skill, where the study ran them."""
    finished = set(found.study.finished())
    methods = {run: f"Use the {run} method" for run in METHODS if run != found.run}
    tries = {run: f"Try {skill} at the first failure" for run, skill in FORCED_RUNS.items()}
    for changes in (methods, tries):
        options = [_other_run(found, run, change, finished) for run, change in changes.items()]
        if best := max(filter(None, options), key=lambda advice: advice.net, default=None):
            yield best


def stronger_model(found: Breakdown) -> Iterator[Advice]:
    if not found.caused_by(causes.NOT_USED):
        return
    read = [
        each
        for each in found.graded
        if each.right is not None
        and any(each.required.met_by(p.id for p in round_.passages) for round_ in each.trace.rounds)
    ]
    advice = measured(
        "Try a stronger model",
        "With all of the support in its prompt, the model still failed {}",
        read,
        lambda each: each.cause and each.cause.name == causes.NOT_USED,
    )
    yield replace(advice, causes=(causes.NOT_USED,), tried=False)


def _other_run(
    found: Breakdown, run: str, change: str, finished: set[tuple[str, str]]
) -> Advice | None:
    wrong, right = (
        [each for each in found.judged(verdict) if (each.question.id, run) in finished]
        for verdict in (False, True)
    )

    def verdict(each: Graded) -> bool | None:
        return ended_right(found.study.trace(each.question.id, run), each.question)

    if not wrong:
        return None
    gain, loss = "Its recorded run is right on {}", "wrong on {}"
    return measured(change, gain, wrong, verdict, loss, right, lambda it: verdict(it) is False)


def _accepted(each: Graded) -> bool:
    return each.trace.outcome == "answered"
