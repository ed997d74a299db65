"""How well a study's router chose, against what each skill did when it was forced."""

from collections.abc import Sequence

from skillrag.analysis.fixability import study_fixes
from skillrag.calibration.routing_labels import LabelledFailure, routing_results
from skillrag.loop.routers import RoutingResults
from skillrag.study.forced_skills import forced_attempts
from skillrag.study.store import Study
from skillrag.trace import Question


def study_routing(study: Study, questions: Sequence[Question]) -> RoutingResults | None:
    """None unless the study ran `skill` and tried every skill on some wrong answer."""
    finished, fixes, labelled = set(study.finished()), study_fixes(study), []
    choices: dict[str, list[str]] = {}
    for question in questions:
        fix = fixes.get(question.id)
        if not fix or fix.was_right or (question.id, "skill") not in finished:
            continue
        rounds = study.trace(question.id, "skill").rounds
        failed = next((round_ for round_ in rounds if round_.routing), None)
        if failed and failed.routing and question.gradable:
            attempts = forced_attempts(study, question.id)
            labelled.append(LabelledFailure.of(question, failed, attempts))
            picks = {"prompt": failed.routing.prompt_choice, failed.routing.router: failed.routed}
            for router, skill in picks.items():
                if skill:
                    choices.setdefault(router, []).append(skill)
    return routing_results(labelled, choices) if labelled else None
