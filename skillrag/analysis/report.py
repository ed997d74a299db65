"""A study's results as JSON-ready data. It needs no model, and works while the study runs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from skillrag.analysis import gate_curves, metrics
from skillrag.analysis.benchmarks import benchmark_report
from skillrag.analysis.cache import cached_while_unchanged
from skillrag.analysis.comparison import Outcomes, compare_methods
from skillrag.analysis.fixability import study_fixes
from skillrag.analysis.maps.failure_map import FailureState, vectors_of
from skillrag.analysis.maps.projection import FEWEST_POINTS, PROJECTIONS, trustworthiness
from skillrag.analysis.maps.study_maps import layers_of, study_failures, study_map
from skillrag.analysis.panels import study_panels
from skillrag.analysis.routing import study_routing
from skillrag.analysis.separability.claim import judge_claim
from skillrag.analysis.separability.targets import study_separability
from skillrag.analysis.thresholds import Judged, judged_rounds, threshold_sweeps
from skillrag.loop.methods import METHODS
from skillrag.loop.skills import SKILLS
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study
from skillrag.trace import Question


def study_report(study: Study) -> dict[str, Any]:
    setup = study.setup
    return {
        "study": study.name,
        "model": setup.model,
        "setup": setup.to_dict(),
        "questions": len({question_id for question_id, _ in study.finished()}),
        "planned": len(study.questions()),
        "errors": study.errors(),
        **cached_while_unchanged(study, "analysis", lambda: analyse(study)),
        "benchmarks": benchmark_report(),
    }


def store_analysis(study: Study) -> None:
    """Work out every map and the report now, so that a copy of the study opens at once."""
    failures = study_failures(study)
    if len(failures) >= FEWEST_POINTS:
        for layer in range(len(layers_of(failures))):
            for projection in PROJECTIONS:
                study_map(study, failures, layer, projection)
    study_report(study)


def analyse(study: Study) -> dict[str, Any]:
    """The slow part of the report, made afresh."""
    questions = {question.id: question for question in marked_questions_of(study)}
    failures, fixes = study_failures(study), study_fixes(study)
    separability = study_separability(study, failures, questions, fixes)
    routing = study_routing(study, list(questions.values()))
    model = study.setup.model.rstrip("/").split("/")[-1]
    return {
        **_methods_and_gate(study, questions),
        "separability": {name: asdict(result) for name, result in separability.items()},
        "routing": routing and asdict(routing),
        "claim": asdict(judge_claim(model, separability)),
        "trustworthiness": _trustworthiness(study, failures),
        "panels": study_panels(study, questions, fixes),
    }


def _methods_and_gate(study: Study, questions: Mapping[str, Question]) -> dict[str, Any]:
    outcomes: Outcomes = defaultdict(dict)
    rounds: dict[str, dict[str, list[Judged]]] = defaultdict(dict)
    attempts: dict[tuple[object, ...], gate_curves.Attempt] = {}
    chosen: Counter[str | None] = Counter()
    for method in METHODS:
        for trace in study.traces(method):
            # A running study may have gained questions since they were read.
            if question := questions.get(trace.id):
                outcomes[method][trace.id] = metrics.measure(trace, question)
                attempts |= gate_curves.attempts_of(trace, question)
                if judged := judged_rounds(trace, question):
                    rounds[method][trace.id] = judged
                if method == "skill":
                    chosen.update(round_.routed for round_ in trace.rounds)
    stages = gate_curves.by_stage(attempts.values())
    return {
        **compare_methods(outcomes),
        "skills": {name: chosen[name] for name in SKILLS},
        "gate": {stage: gate_curves.areas(its) for stage, its in stages.items()},
        "gate_curves": {stage: gate_curves.curves(its) for stage, its in stages.items()},
        "thresholds": threshold_sweeps(rounds),
    }


def _trustworthiness(study: Study, failures: Sequence[FailureState]) -> dict[str, float] | None:
    if len(failures) < FEWEST_POINTS:
        return None
    return trustworthiness(vectors_of(failures), study_map(study, failures).coordinates)
