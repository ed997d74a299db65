"""A study's report as plain text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from skillrag.analysis.encoding import from_json
from skillrag.cli import tables
from skillrag.cli.terminal import visible
from skillrag.loop.methods import METHODS
from skillrag.trace import Estimate

if TYPE_CHECKING:
    from skillrag.analysis.benchmarks import Benchmarks
    from skillrag.analysis.panels import Panels
    from skillrag.analysis.separability.linear_probe import Separability
    from skillrag.analysis.thresholds import Replay, Sweep

_Name = TypeVar("_Name", bound=str)
_NOT_RECORDED = "not recorded"


def show_report(data: Mapping[str, object]) -> None:
    from skillrag.analysis.report import Report

    report = from_json(Report, data)
    done = f"{report.study}: {report.questions} of {report.planned} questions, {report.model}"
    print(visible(f"{done}. Figures are value [95% interval] n."))
    _show_estimates("Methods", report.methods, turned=True)
    _show_estimates("Paired differences", report.differences)
    _show_benchmarks(report.benchmarks)
    _show_estimates("Gate", report.gate)
    bins = [(stage, it) for stage, its in report.gate_curves.items() for it in its.calibration]
    if rows := [[stage, it.confidence, _figure(it)] for stage, it in bins]:
        tables.show_table(["Calibration", "confidence", "right"], rows)
    _show_sweep("Threshold at every gate", report.thresholds["loop"])
    _show_sweep("Threshold at the first gate", report.thresholds["first_gate"])
    tables.show_table(["Skill", "times routed"], list(report.skills.items()))
    if report.routing:
        fixed = [(name, _figure(share)) for name, share in report.routing.fixed.items()]
        tables.show_table(["At the first failure", "wrong answers fixed"], fixed)
    _show_panels(report.panels)
    for name, target in report.separability.items():
        _show_separability(name, target)
    if trust := report.trustworthiness:
        print(f"\nThe map's trustworthiness is {trust.value:.2f}, on {trust.n} states.")
    for question, error in report.errors.items():
        print(visible(f"Failed: {question}: {error}"))
    print(f"\n{visible(report.claim.sentence)}")


def _figure(estimate: Estimate | None) -> str:
    return f"{estimate} {estimate.n}" if estimate else tables.NONE


def _show_estimates(
    title: str, groups: Mapping[str, Mapping[_Name, Estimate | None]], turned: bool = False
) -> None:
    if groups:
        table = [[title, *(name.replace("_", " ") for name in next(iter(groups.values())))]]
        table += [[name, *map(_figure, group.values())] for name, group in groups.items()]
        header, *rows = zip(*table, strict=True) if turned else table
        tables.show_table(header, rows)


def _show_benchmarks(benchmarks: Benchmarks) -> None:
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
    print(f"Ours: {benchmarks.model or _NOT_RECORDED}. The paper's: {benchmarks.paper}.")


def _show_sweep(title: str, sweep: Sweep | None) -> None:
    if sweep:
        named: dict[str, Replay] = {f"{it.threshold:.1f}": it for it in sweep.points[::10]}
        named[f"{sweep.method}, as recorded"] = sweep.baseline
        rows = [[at, _figure(it.accuracy), _figure(it.saved)] for at, it in named.items()]
        tables.show_table([title, "acc", "searches saved"], rows)


def _show_panels(panels: Panels) -> None:
    rows = []
    for letter, panel in panels.panels.items():
        right = _figure(panel.right) if panel.recorded else _NOT_RECORDED
        wrong = ", ".join(f"{n} {kind}" for kind, n in sorted(panel.still_wrong.items()))
        rows.append([f"{letter}: {panel.run}", right, wrong, _figure(panel.silhouette)])
    if panels.questions:
        tables.show_table(["Panel", "right", "still wrong", "silhouette"], rows)
    if panels.note:
        print(f"\n{panels.note}")
    if panels.missing:
        print(f"Runs that the panels lack: {', '.join(panels.missing)}.")


def _show_separability(name: str, target: Separability) -> None:
    title = f"Separability: {name.replace('_', ' ')}"
    if not target.layers:
        print(f"\n{title}. {target.note}")
        return
    rows: list[list[object]] = []
    for it in target.layers:
        layer = f"layer {it.layer}" + " (judged)" * (it.layer == target.layer)
        rows.append([layer, *map(_figure, (it.score, it.shuffled, it.margin)), it.p])
    for other in ("text_only", "circumstances_only", "silhouette"):
        rows.append([other.replace("_", " "), _figure(target.intervals.get(other)), "", "", ""])
    tables.show_table([title, "score", "shuffled", "lead over the controls", "p"], rows)
    counts = [[label, *row.values()] for label, row in target.confusion.items()]
    tables.show_table(["true, by predicted", *target.confusion], counts)
    if target.note:
        print(target.note)
