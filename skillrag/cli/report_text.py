"""A study's report as plain text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, TypeVar

from skillrag.analysis.encoding import from_json
from skillrag.cli import tables
from skillrag.cli.terminal import visible
from skillrag.loop.methods import METHODS
from skillrag.settings import THRESHOLDS
from skillrag.storage.home import STARTER
from skillrag.trace import Estimate

if TYPE_CHECKING:
    from skillrag.analysis.benchmarks import Benchmarks
    from skillrag.analysis.panels import Panels
    from skillrag.analysis.report import Report
    from skillrag.analysis.separability.claim import Claim
    from skillrag.analysis.separability.linear_probe import Separability
    from skillrag.analysis.separability.planted import Planted
    from skillrag.analysis.thresholds import Replay, Sweep

_Name = TypeVar("_Name", bound=str)
_NOT_RECORDED = "not recorded"
_WHO_JUDGES = (
    "EM, ACC and F1 are the paper's: they score a run's best attempt, even if the run declined.\n"
    "The study's other figures use the judge: declining is right only where there is no answer."
)


def show_report(data: Mapping[str, object]) -> None:
    from skillrag.analysis.report import Report

    report = from_json(Report, data)
    done = f"{report.study}: {report.questions} of {report.planned} questions, {report.model}"
    print(visible(f"{done}. Figures are value [95% interval] n."))
    if report.methods or not report.planted:
        _show_runs(report)
    if report.planted:
        _show_planted(report.planted)
    if report.study == STARTER:
        _show_shipped(report)
    _show_map(report)
    for question, error in report.errors.items():
        print(visible(f"Failed: {question}: {error}"))
    _show_claim("Is the paper right that hidden states show the kind of failure?", report.claim)


def _show_runs(report: Report) -> None:
    _show_estimates("Methods", report.methods, turned=True)
    if verdicts := [[name, *astuple(counts)] for name, counts in report.verdicts.items()]:
        header = ["Judged", "right", "wrong", "not judged", "of which cannot tell"]
        tables.show_table(header, verdicts)
        print(_WHO_JUDGES)
    _show_estimates("Paired differences", report.differences)
    if report.study == STARTER:
        _show_benchmarks(report.benchmarks)
    _show_estimates("Gate", report.gate)
    for stage, curves in report.gate_curves.items():
        _show_left_out(curves.cannot_tell, f"attempts at the stage {stage}")
    bins = [(stage, it) for stage, its in report.gate_curves.items() for it in its.calibration]
    if rows := [[stage, it.confidence, _figure(it)] for stage, it in bins]:
        tables.show_table(["Calibration", "confidence", "right"], rows)
    _show_sweep("Threshold before retrieval", report.thresholds["before"])
    _show_sweep("Threshold after retrieval", report.thresholds["after"])
    _show_sweep("Threshold at every gate", report.thresholds["loop"])
    _show_sweep("Threshold for one search or none", report.thresholds["first_gate"])
    tables.show_table(["Skill", "times routed"], list(report.skills.items()))
    if report.routing:
        fixed = [(name, _figure(share)) for name, share in report.routing.fixed.items()]
        tables.show_table(["At the first failure", "wrong answers fixed"], fixed)
    _show_left_out(report.cannot_tell_if_fixed, "first failures")
    _show_panels(report.panels)
    for name, target in report.separability.items():
        _show_separability(f"Separability: {name.replace('_', ' ')}", target)


def _show_claim(question: str, claim: Claim) -> None:
    print(f"\n{question}")
    for it in claim.findings:
        print(f"- {it.question} {it.answer}. {it.reason}")
    print(visible(claim.sentence))


def _show_map(report: Report) -> None:
    if not (trust := report.trustworthiness):
        return
    rows = [
        [name, _figure(figure), _figure(report.purity_among_failures[name])]
        for name, figure in report.purity.items()
    ]
    tables.show_table(["Neighbours on the map share", "every point", "failures alone"], rows)
    print("This is purity: 0 is chance, and 1 means that a point's 10 neighbours are all like it.")
    if router := report.separability["skill"].router_reading_states:
        print(f"The “{router}” router reads hidden states, so grouping by skill proves nothing.")
    print(f"The map's trustworthiness is {trust.value:.2f}, on {trust.n} states.")
    if report.similar_failures:
        print(report.similar_failures.sentence)


def _show_planted(planted: Planted) -> None:
    tests = {
        "while checking": planted,
        "while answering": planted.attempt,
        "all or none, while checking": planted.all_or_none,
    }
    for title, test in tests.items():
        if test:
            _show_separability(f"Planted evidence, {title}", test)
            unseen = [
                [visible(source), _figure(it.score), _figure(it.text_only)]
                for source, it in test.unseen.items()
            ]
            if unseen:
                tables.show_table(["Source never trained on", "score", "text only"], unseen)
    if right := [[name, _figure(share)] for name, share in planted.right.items()]:
        tables.show_table(["Planted evidence", "right answers"], right)


def _show_shipped(report: Report) -> None:
    figures = ("score", "text_only", "shuffled", "margin")
    models = report.planted_by_model.items()
    rows = [[model, *(_figure(it.intervals[name]) for name in figures)] for model, it in models]
    if rows:
        header = ["Planted evidence, by model", "score", "text only", "shuffled", "lead"]
        tables.show_table(header, rows)
    if failures := report.benchmark_failures:
        _show_claim("Is the paper right on the benchmarks' failures?", failures.claim)


def _figure(estimate: Estimate | None) -> str:
    return f"{estimate} {estimate.n}" if estimate else tables.NONE


def _show_left_out(count: int, things: str) -> None:
    if count:
        print(f"Left out because the judge cannot tell, {things}: {count}.")


def _show_estimates(
    title: str, groups: Mapping[str, Mapping[_Name, Estimate | None]], turned: bool = False
) -> None:
    if groups:
        table = [[title, *(name.replace("_", " ") for name in next(iter(groups.values())))]]
        table += [[name, *map(_figure, group.values())] for name, group in groups.items()]
        header, *rows = zip(*table, strict=True) if turned else table
        tables.show_table(header, rows)


def _show_benchmarks(benchmarks: Benchmarks) -> None:
    print(
        "\nThe benchmarks come with the app, and are not of this study. "
        f"Ours: {benchmarks.model or _NOT_RECORDED}. The paper's: {benchmarks.paper}."
    )
    rows = []
    for row in benchmarks.rows.values():
        partly = f" (no {', '.join(row.missing)})" if row.methods and row.missing else ""
        title = row.title + partly
        for method in (name for name in METHODS if name in row.methods or name in row.paper):
            ours, paper = row.methods.get(method, {}), row.paper.get(method, {})
            lead = row.differences.get(f"skill - {method}", {}).get("acc")
            em, acc = map(_figure, (ours["em"], ours["acc"])) if ours else [_NOT_RECORDED] * 2
            figures = [em, paper.get("em"), acc, paper.get("acc"), _figure(lead)]
            searches, read = ours.get("searches"), ours.get("prompt_tokens")
            costs = [searches and searches.value, read and f"{read.value:.0f}"]
            rows.append([title, method, *figures, *costs])
            title = ""
    header = ["Benchmark", "method", "em", "paper", "acc", "paper", "skill's lead in acc"]
    tables.show_table([*header, "searches", "prompt tokens"], rows)
    gates = {
        f"{row.title}, {stage.replace('_', ' ')}": areas
        for row in benchmarks.rows.values()
        for stage, areas in row.gate.items()
        if any(areas.values())
    }
    _show_estimates("Gate on the benchmarks", gates)


def _show_sweep(title: str, sweep: Sweep | None) -> None:
    if not sweep:
        return
    tenths = THRESHOLDS[::10]
    named: dict[str, Replay] = {
        str(it.threshold): it for it in sweep.points if it.threshold in tenths
    }
    named[f"{sweep.method}, as recorded"] = sweep.baseline
    rows = []
    for name, it in named.items():
        shares = it.answered, it.accuracy_when_answering, it.accuracy, it.saved
        rows.append([name, *map(_figure, shares), it.cannot_tell, it.cut_short])
    header = ["answered", "right when answering", "right", "searches saved", "cannot tell"]
    tables.show_table([title, *header, "cut short"], rows)
    if any(it.cut_short for it in named.values()):
        print("A run is cut short if it would need rounds never made. It counts as declining.")


def _show_panels(panels: Panels) -> None:
    rows = []
    for letter, it in panels.panels.items():
        right = _figure(it.right) if it.recorded else _NOT_RECORDED
        wrong = ", ".join(f"{n} {kind}" for kind, n in sorted(it.still_wrong.items()))
        apart = it.cannot_tell, f"{it.unanswerable_declined} of {it.unanswerable}"
        rows.append([f"{letter}: {it.run}", right, wrong, _figure(it.silhouette), *apart])
    if panels.questions:
        header = ["right", "still wrong", "silhouette", "cannot tell", "unanswerable declined"]
        tables.show_table(["Panel", *header], rows)
        print(f"Every panel has the same {panels.questions} questions.")
    if panels.left_out:
        print(f"Left out because not every panel was recorded on them: {panels.left_out}.")
    if panels.note:
        print(f"\n{panels.note}")
    if panels.missing:
        print(f"Runs that the panels lack: {', '.join(panels.missing)}.")


def _show_separability(title: str, target: Separability) -> None:
    if not target.layers:
        print(f"\n{title}. {target.note}")
        return
    rows: list[list[object]] = []
    for it in target.layers:
        layer = f"layer {it.layer}" + " (judged)" * (it.layer == target.layer)
        rows.append([layer, *map(_figure, (it.score, it.shuffled, it.margin)), it.p])
    for other, figure in target.intervals.items():
        if other not in ("score", "shuffled", "margin"):
            rows.append([other.replace("_", " "), _figure(figure), "", "", ""])
    tables.show_table([title, "score", "shuffled", "lead over the controls", "p"], rows)
    counts = [[label, *row.values()] for label, row in target.confusion.items()]
    tables.show_table(["true, by predicted", *target.confusion], counts)
    if target.note:
        print(target.note)
