"""Advice on the gate, the router and the model, from attempts that are already recorded."""

from collections.abc import Iterator
from dataclasses import replace

from skillrag.diagnosis import causes
from skillrag.diagnosis.advice.finding import Advice, measured, untried
from skillrag.diagnosis.breakdown import Breakdown, Graded
from skillrag.grading.verdicts import ended_right, judge
from skillrag.loop.methods import METHODS
from skillrag.settings import THRESHOLDS
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.trace import LOGGED


def other_thresholds(found: Breakdown) -> list[Advice]:
    """Only one threshold can be set, so of two that would help, the better one is advised."""
    options = [*_lower_threshold(found), *_higher_threshold(found)]
    if options and all(advice.worthwhile for advice in options):
        return [max(options, key=lambda advice: advice.net)]
    return options


def _lower_threshold(found: Breakdown) -> Iterator[Advice]:
    if not found.caused_by(causes.GATE_REJECTED):
        return
    right, wrong = found.judged(True), found.judged(False)

    def at(threshold: float) -> Advice:
        def then(each: Graded) -> bool | None:
            for round_ in each.trace.rounds:
                if round_.confidence >= threshold:
                    return judge(round_.answer, each.question)
            # A run that was accepted would go on to attempts that nobody recorded.
            return bool(each.right) and not _accepted(each)

        advice = measured(
            f"Accept more: set the threshold to {threshold:.2f}",
            "By the recorded confidences, the gate then accepts a right attempt for {}",
            wrong,
            then,
            "spoils {}",
            right,
            lambda each: not then(each),
        )
        # To answer wrongly is worse than to decline, so these count against it as well.
        misled = tuple(
            each.question.id
            for each in wrong
            if not _accepted(each)
            and any(round_.confidence >= threshold for round_ in each.trace.rounds)
            and not then(each)
        )
        more = f" In {len(misled)} more, a refusal becomes an answer that is not known to be right."
        return replace(
            advice,
            finding=advice.finding + more * bool(misled),
            causes=(causes.GATE_REJECTED,),
            harmed=advice.harmed + misled,
            settings={"threshold": threshold},
        )

    lower = [it for it in reversed(THRESHOLDS) if any(_under(each, it) for each in wrong)]
    if options := list(map(at, lower)):
        yield max(options, key=lambda advice: (advice.net, len(advice.helped)))


def _higher_threshold(found: Breakdown) -> Iterator[Advice]:
    wrong = [each for each in found.surely_caused_by(causes.GATE_PASSED) if _accepted(each)]
    right = [each for each in found.judged(True) if _accepted(each)]
    # With no right answer to lose, a gate that turns everything down would look perfect.
    if not wrong or not right:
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
        ).setting(threshold=threshold)

    if options := [advice for advice in map(at, THRESHOLDS) if advice.helped]:
        yield max(options, key=lambda advice: advice.net)


def other_runs(found: Breakdown) -> Iterator[Advice]:
    """The best other method and the best forced skill, where the study ran them."""
    finished = set(found.study.finished())
    methods = {run: f"Use the {run} method" for run in METHODS if run != found.run}
    when = "as the local model did" if found.run == LOGGED else "at the first failure"
    tries = {run: f"Try {skill} {when}" for run, skill in FORCED_RUNS.items()}
    for changes in (methods, tries):
        options = [_other_run(found, run, change, finished) for run, change in changes.items()]
        if best := max(filter(None, options), key=lambda advice: advice.net, default=None):
            yield best


def stronger_model(found: Breakdown) -> Iterator[Advice]:
    if not (unused := found.surely_caused_by(causes.NOT_USED)):
        return
    managed = sum(
        any(each.required.met_by(p.id for p in round_.passages) for round_ in each.trace.rounds)
        for each in found.judged(True)
        if not each.required.doubt
    )
    problem = "The model had all of the support in its prompt for {} wrong answers"
    if managed:
        problem += f", as it had for {managed} that went right"
        yield untried("Try a stronger model", problem, found, unused)
    else:
        problem += ", and no answer was right with it, so the references may be at fault"
        yield untried("Check these verdicts, then try a stronger model", problem, found, unused)


def _other_run(
    found: Breakdown, run: str, change: str, finished: set[tuple[str, str]]
) -> Advice | None:
    def verdict(each: Graded) -> bool | None:
        if (each.question.id, run) not in finished:
            return None
        return ended_right(found.study.trace(each.question.id, run), each.question)

    then = {each.question.id: verdict(each) for each in found.graded}
    wrong, right = (
        [each for each in found.judged(now) if then[each.question.id] is not None]
        for now in (False, True)
    )
    if not wrong:
        return None
    gain, loss = "Its recorded run is right on {}", "wrong on {}"
    return measured(
        change,
        gain,
        wrong,
        lambda each: then[each.question.id],
        loss,
        right,
        lambda each: not then[each.question.id],
    )


def _under(each: Graded, threshold: float) -> bool:
    """Whether this threshold would accept an attempt that the gate turned down."""
    return any(threshold <= it.confidence < it.verdict.threshold for it in each.trace.rounds)


def _accepted(each: Graded) -> bool:
    return each.trace.outcome == "answered"
