"""How well each router chose, against what each skill did when it was forced."""

from collections.abc import Sequence

from skillrag.analysis.fixability import study_fixes
from skillrag.calibration.routing_labels import LabelledFailure, routing_results
from skillrag.loop.routers import RoutingResults
from skillrag.study.forced_skills import forced_attempts
from skillrag.study.router_choices import CHOICES_NOTE, first_choices
from skillrag.study.store import Study
from skillrag.trace import Question


def study_routing(study: Study, questions: Sequence[Question]) -> RoutingResults | None:
    """None unless the study ran `skill` and tried every skill on some wrong answer."""
    finished, fixes, labelled = set(study.finished()), study_fixes(study), []
    choices: dict[str, list[str]] = {}
    noted = study.note(CHOICES_NOTE) or {}
    for question in questions:
        fix = fixes.get(question.id)
        if not fix or fix.was_right or (question.id, "skill") not in finished:
            continue
        trace = study.trace(question.id, "skill")
        failed = next((round_ for round_ in trace.rounds if round_.routing), None)
        if failed and question.gradable:
            attempts = forced_attempts(study, question.id)
            labelled.append(LabelledFailure.of(question, failed, attempts))
            for router, skill in first_choices(trace, noted).items():
                choices.setdefault(router, []).append(skill)
    # In a study that is still running, a router may not have seen every failure.
    complete = {router: its for router, its in choices.items() if len(its) == len(labelled)}
    return routing_results(labelled, complete) if labelled else None
