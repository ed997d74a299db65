"""The labellings of a study's failure states whose separability is tested."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from skillrag.analysis.fixability import Fix, fixability
from skillrag.analysis.maps.failure_map import RecordedRound
from skillrag.analysis.maps.projection import Turn
from skillrag.analysis.maps.study_maps import layers_of, turns_of, with_states
from skillrag.analysis.separability.controls import Sample
from skillrag.analysis.separability.linear_probe import Separability, separability
from skillrag.calibration.planted_study import PLANTED
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.store import Study
from skillrag.trace import LOGGED, Question

TARGETS = ("skill", "fixable", "fixed_by", "evidence")
_EVIDENCE_CONTROLS = ("text_only", "circumstances_only", "overlap_only", "reply_only", "together")
_ROUTERS_READING_STATES = ("diagnosis", "observer")

Samples = dict[str, list[Sample]]
"""By target."""


def router_reading_states(rounds: Iterable[RecordedRound]) -> str | None:
    """Such a router's choices can be told apart in the states whatever the model knows."""
    routers = {each.round.routing.router for each in rounds if each.round.routing}
    return next(filter(routers.__contains__, _ROUTERS_READING_STATES), None)


def evidence_turn(rounds: Sequence[RecordedRound]) -> Turn:
    """That of the default map. The paper's three targets always use the attempt's states."""
    return next(iter(turns_of(rounds)), "attempt")


def study_separability(
    study: Study,
    rounds: Sequence[RecordedRound],
    questions: Mapping[str, Question],
    fixes: Mapping[str, Fix],
) -> dict[str, Separability]:
    # A study of `none` alone has nothing to map, and may still have tried every skill.
    tried = (study.trace(id_, next(iter(FORCED_RUNS))).fingerprint.model.layers for id_ in fixes)
    layers = layers_of(rounds) or next(tried, ())
    samples = labelled_failures(study, rounds, questions, fixes)
    results = measure_targets(samples, layers, router_reading_states(rounds), evidence_turn(rounds))
    runs = {run for _, run in study.finished()}
    return {
        name: replace(it, note=_what_is_missing(name, runs, rounds, questions) or it.note)
        for name, it in results.items()
    }


def labelled_failures(
    study: Study,
    rounds: Sequence[RecordedRound],
    questions: Mapping[str, Question],
    fixes: Mapping[str, Fix],
) -> Samples:
    """Every state is from before the router acts on it."""
    samples: Samples = {name: [] for name in TARGETS}

    def add(target: str, failure: RecordedRound, label: str | None, turn: Turn = "attempt") -> None:
        if label and with_states([failure], turn):
            source = questions[failure.trace.id].source or ""
            samples[target].append(Sample.of(failure, turn, label, source))

    failures, turn = [each for each in rounds if not each.accepted], evidence_turn(rounds)
    # A planted study's round gives its evidence away, so it has a test of its own.
    planted = any(run == PLANTED for _, run in study.finished())
    for each in () if planted else failures:
        add("skill", each, each.round.routed)
        add("evidence", each, questions[each.trace.id].evidence_in(each.round.passages), turn)
    mapped = {(each.trace.id, each.index): each for each in failures}
    for question_id, fix in fixes.items():
        if fix.was_right:
            continue
        # Every run that reaches the first failure shares it.
        first = mapped.get((question_id, fix.round)) or RecordedRound(
            study.trace(question_id, next(iter(FORCED_RUNS)), states=True), fix.round
        )
        add("fixable", first, fixability(fix))
        add("fixed_by", first, fix.skills[0] if len(fix.skills) == 1 else None)
    return samples


def measure_targets(
    samples: Samples, layers: Sequence[int], router: str | None, turn: Turn
) -> dict[str, Separability]:
    """`router` is as `router_reading_states` gives it, and `turn` as `evidence_turn` does."""
    results = {name: separability(samples[name], layers) for name in TARGETS if name != "evidence"}
    if router:
        warning = (
            f"The “{router}” router reads hidden states to choose the skill, so the states are "
            "bound to predict it. This is no evidence for the paper's claim."
        )
        note = f"{warning} {results['skill'].note}".strip()
        results["skill"] = replace(results["skill"], router_reading_states=router, note=note)
    evidence = separability(samples["evidence"], layers, _EVIDENCE_CONTROLS, turn)
    return results | {"evidence": evidence}


def _what_is_missing(
    target: str, runs: set[str], rounds: Sequence[RecordedRound], questions: Mapping[str, Question]
) -> str:
    if PLANTED in runs:
        return "It needs real searches, and this study's passages are planted."
    if LOGGED in runs and not layers_of(rounds):
        return "It needs hidden states, and no model has read these answers."
    if target == "evidence":
        known = any(question.support for question in questions.values())
        return "" if known else "It needs questions that name the passages with their answer."
    if target == "skill":
        routed = not runs.isdisjoint(("skill", LOGGED))
        return "" if routed else "It needs the method skill, which this study did not run."
    if runs.isdisjoint(FORCED_RUNS):
        return "It needs every skill tried at the first failure, as study --try-skills does."
    gradable = any(question.gradable for question in questions.values())
    return "" if gradable else "It needs known answers, to tell whether a try was right."
