"""A study's results in full. They need no model, and can be had while the study runs."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any

import numpy as np

from skillrag.analysis import gate_curves, metrics, thresholds
from skillrag.analysis.benchmarks import Benchmarks, benchmark_report
from skillrag.analysis.cache import cached_while_unchanged
from skillrag.analysis.encoding import from_json, to_json
from skillrag.analysis.fixability import study_fixes, unsure_fixes
from skillrag.analysis.maps import projection
from skillrag.analysis.maps.purity import Purities, map_purities
from skillrag.analysis.maps.similar_failures import FixPrediction, SimilarFailures
from skillrag.analysis.maps.study_maps import layers_of, mapped_rounds, study_map, turns_of
from skillrag.analysis.panels import Panels, study_panels
from skillrag.analysis.routing import study_routing
from skillrag.analysis.separability.claim import Claim, judge_claim
from skillrag.analysis.separability.linear_probe import Separability
from skillrag.analysis.separability.planted import Planted, planted_result
from skillrag.analysis.separability.targets import study_separability
from skillrag.analysis.shipped import shipped_failures, shipped_planted
from skillrag.grading.judgement import Judgement
from skillrag.grading.verdicts import run_judgement
from skillrag.loop.methods import METHODS
from skillrag.loop.routers import RoutingResults
from skillrag.loop.skills import SKILLS
from skillrag.storage.home import STARTER
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import READABLE, Study
from skillrag.tasks import Progress, silent
from skillrag.trace import LOGGED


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
    trustworthiness: projection.Trustworthiness | None
    purity: Purities
    """Of the default map, over all its points."""
    purity_among_failures: Purities
    """The same without the accepted attempts."""
    similar_failures: FixPrediction | None
    planted: Planted | None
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
class BenchmarkClaim:
    """The same tests on the shipped failures of the benchmarks."""

    model: str
    questions: int
    separability: dict[str, Separability]
    claim: Claim


@dataclass(frozen=True)
class Report(Analysis, _Heading):
    claim: Claim
    benchmarks: Benchmarks
    planted_by_model: dict[str, Planted]
    """The shipped results of the planted experiment."""
    benchmark_failures: BenchmarkClaim | None


def study_report(study: Study, progress: Callable[[Progress], None] = silent) -> dict[str, Any]:
    """A `Report`, as JSON."""
    stored = cached_while_unchanged(study, "analysis", lambda: analyse(study, progress))
    analysis, model, by_model = from_json(Analysis, stored), study.setup.model, shipped_planted()
    if study.name == STARTER:
        analysis = replace(analysis, planted=by_model.get(model))
    planted = {"planted": analysis.planted} if analysis.planted else {}
    # A planted study can answer none of the other questions.
    tests = analysis.separability if analysis.methods or not planted else {}
    report = Report(
        study=study.name,
        model=model,
        setup=study.setup.to_dict(),
        questions=len({question_id for question_id, _ in study.finished()}),
        planned=len(study.questions()),
        errors=study.errors(),
        claim=judge_claim(model, {**tests, **planted}),
        benchmarks=benchmark_report(),
        planted_by_model=by_model,
        benchmark_failures=_benchmark_claim(),
        **vars(analysis),
    )
    return to_json(report)


def _benchmark_claim() -> BenchmarkClaim | None:
    if (it := shipped_failures()) is None:
        return None
    claim = judge_claim(it.model, it.separability)
    return BenchmarkClaim(it.model, it.questions, it.separability, claim)


def store_analysis(study: Study) -> None:
    """Work out every map and the report now, so that a copy of the study opens at once."""
    rounds = mapped_rounds(study)
    layers = range(len(layers_of(rounds)))
    for turn, layer, name in product(turns_of(rounds), layers, projection.PROJECTIONS):
        study_map(study, rounds, layer, name, turn)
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
    for method in READABLE:
        for trace in study.traces(method):
            # A running study may have gained questions since they were read.
            if question := questions.get(trace.id):
                outcomes[method][trace.id] = metrics.measure(trace, question)
                judgements[method].append(run_judgement(trace, question))
                attempts |= gate_curves.attempts_of(trace, question)
                if method in METHODS and (question.gradable or question.wrong_answers):
                    runs[method][trace.id] = thresholds.replayable(trace, question)
    routing_runs = (trace for run in ("skill", LOGGED) for trace in study.traces(run))
    routed = Counter(round_.routed for trace in routing_runs for round_ in trace.rounds)
    stages = gate_curves.by_stage(attempts.values())
    rounds = [each for each in mapped_rounds(study) if each.trace.id in questions]
    fixes, trust, similar = study_fixes(study), None, None
    purity = among_failures = map_purities([], np.empty((0, 2)), questions)
    begin("Placing the failures on the map")
    if turns_of(rounds):
        drawn = study_map(study, rounds)
        trust = projection.trustworthiness(drawn.vectors, drawn.points)
        purity = map_purities(drawn.rounds, drawn.points, questions)
        among_failures = map_purities(drawn.failures, drawn.coordinates, questions)
        similar = SimilarFailures(drawn, fixes).prediction(questions)
    begin("Testing whether the failures can be told apart")
    separability = study_separability(study, rounds, questions, fixes)
    planted = planted_result([study])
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
        trustworthiness=trust,
        purity=purity,
        purity_among_failures=among_failures,
        similar_failures=similar,
        planted=planted,
        panels=panels,
    )
    return to_json(analysis)
