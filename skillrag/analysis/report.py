"""A study's results in full. They need no model, and can be had while the study runs."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from skillrag.analysis import gate_curves, metrics, thresholds
from skillrag.analysis.benchmarks import Benchmarks, benchmark_report
from skillrag.analysis.cache import cached_while_unchanged
from skillrag.analysis.encoding import from_json, to_json
from skillrag.analysis.fixability import study_fixes, unsure_fixes
from skillrag.analysis.maps import projection
from skillrag.analysis.maps.failure_map import vectors_of
from skillrag.analysis.maps.study_maps import layers_of, study_failures, study_map
from skillrag.analysis.panels import Panels, study_panels
from skillrag.analysis.routing import study_routing
from skillrag.analysis.separability.claim import Claim, judge_claim
from skillrag.analysis.separability.linear_probe import Separability
from skillrag.analysis.separability.targets import study_separability
from skillrag.grading.judgement import Judgement
from skillrag.grading.verdicts import run_judgement
from skillrag.loop.methods import METHODS
from skillrag.loop.routers import RoutingResults
from skillrag.loop.skills import SKILLS
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study
from skillrag.tasks import Progress, silent


@dataclass(frozen=True)
class Analysis:
    """The slow part of a report, which is stored with the study."""

    methods: metrics.MethodTable
    differences: metrics.MethodTable
    verdicts: dict[str, metrics.Verdicts]
    skills: dict[str, int]
    gate: dict[str, gate_curves.Areas]
    gate_curves: dict[str, gate_curves.Curves]
    thresholds: thresholds.Sweeps
    separability: dict[str, Separability]
    routing: RoutingResults | None
    cannot_tell_if_fixed: int
    """Questions that routing and fixability leave out, for want of a verdict on some attempt."""
    claim: Claim
    trustworthiness: projection.Trustworthiness | None
    panels: Panels


@dataclass(frozen=True)
class _Heading:
    study: str
    model: str
    setup: dict[str, Any]
    questions: int
    planned: int
    errors: dict[str, str]


@dataclass(frozen=True)
class Report(Analysis, _Heading):
    benchmarks: Benchmarks


def study_report(study: Study, progress: Callable[[Progress], None] = silent) -> dict[str, Any]:
    """A `Report`, as JSON."""
    stored = cached_while_unchanged(study, "analysis", lambda: analyse(study, progress))
    report = Report(
        study=study.name,
        model=study.setup.model,
        setup=study.setup.to_dict(),
        questions=len({question_id for question_id, _ in study.finished()}),
        planned=len(study.questions()),
        errors=study.errors(),
        benchmarks=benchmark_report(),
        **vars(from_json(Analysis, stored)),
    )
    return to_json(report)


def store_analysis(study: Study) -> None:
    """Work out every map and the report now, so that a copy of the study opens at once."""
    failures = study_failures(study)
    if len(failures) >= projection.FEWEST_POINTS:
        for layer in range(len(layers_of(failures))):
            for name in projection.PROJECTIONS:
                study_map(study, failures, layer, name)
    study_report(study)


def analyse(study: Study, progress: Callable[[Progress], None] = silent) -> dict[str, Any]:
    """An `Analysis` made afresh, as JSON."""
    steps = count()

    def begin(doing: str) -> None:
        progress(Progress(doing, next(steps), 5, "step"))

    begin("Judging the answers")
    questions = {question.id: question for question in marked_questions_of(study)}
    outcomes: metrics.Outcomes = defaultdict(dict)
    judgements: dict[str, list[Judgement]] = defaultdict(list)
    runs: dict[str, dict[str, thresholds.Run]] = defaultdict(dict)
    attempts: dict[tuple[object, ...], gate_curves.Attempt] = {}
    for method in METHODS:
        for trace in study.traces(method):
            # A running study may have gained questions since they were read.
            if question := questions.get(trace.id):
                outcomes[method][trace.id] = metrics.measure(trace, question)
                judgements[method].append(run_judgement(trace, question))
                attempts |= gate_curves.attempts_of(trace, question)
                if question.gradable or question.wrong_answers:
                    runs[method][trace.id] = thresholds.replayable(trace, question)
    routed = Counter(round_.routed for trace in study.traces("skill") for round_ in trace.rounds)
    stages = gate_curves.by_stage(attempts.values())
    failures, fixes, trust = study_failures(study), study_fixes(study), None
    begin("Placing the failures on the map")
    if len(failures) >= projection.FEWEST_POINTS:
        drawn = study_map(study, failures).coordinates
        trust = projection.trustworthiness(vectors_of(failures), drawn)
    begin("Testing whether the failures can be told apart")
    separability = study_separability(study, failures, questions, fixes)
    begin("Drawing the four panels")
    panels = study_panels(study, questions, fixes)
    begin("Replaying other thresholds")
    analysis = Analysis(
        methods=metrics.summarise(outcomes),
        differences=metrics.differences(outcomes),
        verdicts={method: metrics.Verdicts.of(its) for method, its in judgements.items()},
        skills={name: routed[name] for name in SKILLS},
        gate={stage: gate_curves.areas(its) for stage, its in stages.items()},
        gate_curves={stage: gate_curves.curves(its) for stage, its in stages.items()},
        thresholds=thresholds.threshold_sweeps(runs),
        separability=separability,
        routing=study_routing(study, list(questions.values())),
        cannot_tell_if_fixed=len(unsure_fixes(study)),
        claim=judge_claim(study.setup.model.rstrip("/").split("/")[-1], separability),
        trustworthiness=trust,
        panels=panels,
    )
    return to_json(analysis)
