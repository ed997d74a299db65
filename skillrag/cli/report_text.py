"""A study's report as plain text."""

from collections.abc import Mapping
from typing import Any

from skillrag.cli import tables
from skillrag.cli.terminal import visible
from skillrag.loop.methods import METHODS
from skillrag.trace import Estimate

_Data = Mapping[str, Any]
_SWEEPS = {"loop": "Threshold at every gate", "first_gate": "Threshold at the first gate"}
_NOT_RECORDED = "not recorded"


def show_report(report: _Data) -> None:
    print(
        visible(
            f"{report['study']}: {report['questions']} of {report['planned']} questions, "
            f"{report['model']}. Figures are value [95% interval] n."
        )
    )
    _show_estimates("Methods", report["methods"], turned=True)
    _show_estimates("Paired differences", report["differences"])
    _show_benchmarks(report["benchmarks"])
    _show_estimates("Gate", report["gate"])
    _show_calibration(report["gate_curves"])
    _show_thresholds(report["thresholds"])
    tables.show_table(["Skill", "times routed"], list(report["skills"].items()))
    if routing := report["routing"]:
        fixed = [(name, _figure(share)) for name, share in routing["fixed"].items()]
        tables.show_table(["At the first failure", "wrong answers fixed"], fixed)
    _show_panels(report["panels"])
    for name, target in report["separability"].items():
        _show_separability(name, target)
    if trust := report["trustworthiness"]:
        print(f"\nThe map's trustworthiness is {trust['value']:.2f}, on {trust['n']} states.")
    for question, error in report["errors"].items():
        print(visible(f"Failed: {question}: {error}"))
    print(f"\n{visible(report['claim']['sentence'])}")


def _figure(estimate: _Data | None) -> str:
    if not estimate:
        return tables.NONE
    value, low, high, n = (estimate[part] for part in ("value", "low", "high", "n"))
    return f"{Estimate(value, low, high, n)} {n}"


def _show_estimates(title: str, groups: _Data, turned: bool = False) -> None:
    if not groups:
        return
    measures = [name for name in next(iter(groups.values())) if name != "intervals"]
    table = [[title, *(name.replace("_", " ") for name in measures)]]
    for name, group in groups.items():
        table.append([name, *(_figure(group["intervals"].get(measure)) for measure in measures)])
    header, *rows = zip(*table, strict=True) if turned else table
    tables.show_table(header, rows)


def _show_benchmarks(benchmarks: _Data) -> None:
    rows = []
    for row in benchmarks["rows"].values():
        partly = f" (no {', '.join(row['missing'])})" if row["methods"] and row["missing"] else ""
        title = row["title"] + partly
        for method in (name for name in METHODS if name in row["methods"] | row["paper"]):
            ours, paper = row["methods"].get(method, {}), row["paper"].get(method, {})
            found = ours.get("intervals", {})
            lead = row["differences"].get(f"skill - {method}", {}).get("intervals", {})
            em, acc = (_figure(found.get(it)) if ours else _NOT_RECORDED for it in ("em", "acc"))
            figures = [em, paper.get("em"), acc, paper.get("acc"), _figure(lead.get("acc"))]
            tokens = f"{ours['prompt_tokens']:.0f}" if ours.get("prompt_tokens") else None
            rows.append([title, method, *figures, ours.get("searches"), tokens])
            title = ""
    header = ["Benchmark", "method", "em", "paper", "acc", "paper", "skill's lead in acc"]
    tables.show_table([*header, "searches", "prompt tokens"], rows)
    gates = {
        f"{row['title']}, {stage.replace('_', ' ')}": areas
        for row in benchmarks["rows"].values()
        for stage, areas in row["gate"].items()
        if areas["intervals"]
    }
    _show_estimates("Gate on the benchmarks", gates)
    print(f"Ours: {benchmarks['model'] or _NOT_RECORDED}. The paper's: {benchmarks['paper']}.")


def _show_calibration(curves: _Data) -> None:
    rows = [
        [stage, group["confidence"], _figure(group)]
        for stage, its in curves.items()
        for group in its["calibration"]
    ]
    if rows:
        tables.show_table(["Calibration", "confidence", "right"], rows)


def _show_thresholds(sweeps: _Data) -> None:
    for name, sweep in sweeps.items():
        if sweep:
            named = {f"{point['threshold']:.1f}": point for point in sweep["points"][::10]}
            named[f"{sweep['method']}, as recorded"] = sweep["baseline"]
            rows = [[at, _figure(it["accuracy"]), _figure(it["saved"])] for at, it in named.items()]
            tables.show_table([_SWEEPS[name], "acc", "searches saved"], rows)


def _show_panels(panels: _Data) -> None:
    if panels["questions"]:
        rows = [
            [
                f"{letter}: {panel['run']}",
                _figure(panel["right"]) if panel["recorded"] else _NOT_RECORDED,
                ", ".join(f"{n} {kind}" for kind, n in sorted(panel["still_wrong"].items())),
                _figure(panel["silhouette"]),
            ]
            for letter, panel in panels["panels"].items()
        ]
        tables.show_table(["Panel", "right", "still wrong", "silhouette"], rows)
    if panels["note"]:
        print(f"\n{panels['note']}")
    if panels["missing"]:
        print(f"Runs that the panels lack: {', '.join(panels['missing'])}.")


def _show_separability(name: str, target: _Data) -> None:
    title = f"Separability: {name.replace('_', ' ')}"
    if not target["layers"]:
        print(f"\n{title}. {target['note']}")
        return
    rows = [
        [
            f"layer {it['layer']}" + " (judged)" * (it["layer"] == target["layer"]),
            *(_figure(it[part]) for part in ("score", "shuffled", "margin")),
            it["p"],
        ]
        for it in target["layers"]
    ]
    rows += [
        [other.replace("_", " "), _figure(target["intervals"].get(other)), "", "", ""]
        for other in ("text_only", "circumstances_only", "silhouette")
    ]
    tables.show_table([title, "score", "shuffled", "lead over the controls", "p"], rows)
    confusion = target["confusion"]
    counts = [[label, *row.values()] for label, row in confusion.items()]
    tables.show_table(["true, by predicted", *confusion], counts)
    if target["note"]:
        print(target["note"])
