"""How well a study's router chose, against what each skill did when it was forced."""

from collections.abc import Sequence

from skillrag.calibration.routing_labels import LabelledFailure, routing_results
from skillrag.grading.verdicts import is_right
from skillrag.loop.routers import RoutingResults
from skillrag.study.forced_skills import FORCED_RUNS, forced_attempts
from skillrag.study.store import Study
from skillrag.trace import Question


def study_routing(study: Study, questions: Sequence[Question]) -> RoutingResults | None:
    """None unless the study ran `skill` and tried every skill on some wrong answer."""
    finished, runs, labelled = set(study.finished()), ("skill", *FORCED_RUNS), []
    choices: dict[str, list[str]] = {}
    for question in questions:
        if not question.gradable or any((question.id, run) not in finished for run in runs):
            continue
        rounds = study.trace(question.id, "skill").rounds
        failed = next((round_ for round_ in rounds if round_.routing), None)
        if failed and failed.routing and not is_right(failed.answer, question):
            attempts = forced_attempts(study, question.id)
            labelled.append(LabelledFailure.of(question, failed, attempts))
            picks = {"prompt": failed.routing.prompt_choice, failed.routing.router: failed.routed}
            for router, skill in picks.items():
                if skill:
                    choices.setdefault(router, []).append(skill)
    return routing_results(labelled, choices) if labelled else None
