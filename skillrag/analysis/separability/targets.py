"""The labellings of a study's failure states whose separability is tested."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from skillrag.analysis.fixability import Fix, fixability
from skillrag.analysis.maps.failure_map import FailureState
from skillrag.analysis.separability.linear_probe import Sample, Separability, separability
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.store import Study
from skillrag.trace import Question


def study_separability(
    study: Study,
    failures: Sequence[FailureState],
    questions: Mapping[str, Question],
    fixes: Mapping[str, Fix],
) -> dict[str, Separability]:
    """Every state is from before the router acts on it."""
    routed = [(each, each.round.routed) for each in failures if each.round.routed]
    labelled = {"skill": routed, "fixable": [], "fixed_by": []}
    mapped = {(each.trace.id, each.index): each for each in failures}
    for question_id, fix in fixes.items():
        if fix.was_right:
            continue
        # Every run that reaches the first failure shares it.
        first = mapped.get((question_id, fix.round)) or FailureState(
            study.trace(question_id, next(iter(FORCED_RUNS)), states=True), fix.round
        )
        labelled["fixable"].append((first, fixability(fix)))
        if len(fix.skills) == 1:
            labelled["fixed_by"].append((first, fix.skills[0]))

    results = {name: _measure(pairs, questions) for name, pairs in labelled.items()}
    notes = {name: _what_is_missing(name, study, questions) for name in results}
    return {name: replace(it, note=notes[name] or it.note) for name, it in results.items()}


def _measure(
    pairs: Sequence[tuple[FailureState, str]], questions: Mapping[str, Question]
) -> Separability:
    samples = [
        Sample(
            states=failure.round.states,
            label=label,
            question=failure.trace.question,
            round=failure.index,
            prompt_length=sum(len(message.content) for message in failure.round.prompt),
            source=questions[failure.trace.id].source or "",
        )
        for failure, label in pairs
        if failure.round.states is not None
    ]
    return separability(samples, pairs[0][0].trace.fingerprint.model.layers if pairs else ())


def _what_is_missing(target: str, study: Study, questions: Mapping[str, Question]) -> str:
    runs = {run for _, run in study.finished()}
    if target == "skill":
        return "" if "skill" in runs else "Needs the method skill, which this study did not run."
    if runs.isdisjoint(FORCED_RUNS):
        return "Needs every skill tried at the first failure: run with --try-skills."
    gradable = any(question.gradable for question in questions.values())
    return "" if gradable else "Needs known answers, to tell whether a try was right."
