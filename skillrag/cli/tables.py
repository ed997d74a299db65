"""Results as plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

from skillrag.cli.terminal import visible
from skillrag.loop.calibration import CalibrationCard
from skillrag.retrieval.store import Indexed
from skillrag.trace import Estimate

_NONE = "-"


def show_rates(questions: int, rates: Mapping[str, float]) -> None:
    print(f"{questions} questions: " + ", ".join(f"{k} {rate:.3f}" for k, rate in rates.items()))


def show_indexed(indexed: Indexed) -> None:
    for skipped in indexed.skipped:
        print(visible(f"Skipped {skipped.file}: {skipped.why}"))
    for warning in indexed.warnings:
        print(visible(f"Note: {warning}"))
    print(
        f"{indexed.name}: {indexed.passages:,} passages. Files read: {len(indexed.read)}, "
        f"unchanged: {len(indexed.unchanged)}, removed: {len(indexed.removed)}."
    )


def show_calibration(card: CalibrationCard) -> None:
    rows = [[f"{gate} retrieval", *forms.values()] for gate, forms in card.auroc.items()]
    _show_table(["Held-out AUROC", *card.auroc["before"]], rows)
    _show_table(["Router", "held-out accuracy"], list(card.router_accuracy.items()))
    print(f"\nThe {card.router} router is now the default for this model.")


def show_report(results: Mapping[str, Any]) -> None:
    print(
        f"{results['study']}: {results['questions']} of {results['planned']} questions, "
        f"{results['model']}. Figures are value [95% interval] n."
    )
    _show_estimates("Methods", results["methods"], turned=True)
    _show_estimates("Paired differences", results["differences"])
    _show_estimates("Gate", results["gate"])
    _show_table(["Skill", "times routed"], list(results["skills"].items()))
    targets = results["separability"]
    measures = [name for name in targets["skill"] if name not in ("classes", "note")]
    rows = [[name, *(target[name] for target in targets.values())] for name in measures]
    _show_table(["Separability", *targets], rows)
    for name, target in targets.items():
        if target["note"]:
            print(f"{name}: {target['note']}")
    for question, error in results["errors"].items():
        print(visible(f"Failed: {question}: {error}"))


def show_nested(results: Mapping[str, Any], indent: str = "") -> None:
    for name, value in results.items():
        nested = isinstance(value, Mapping)
        print(f"{indent}{name.replace('_', ' ')}: {'' if nested else _cell(value)}".rstrip())
        if nested:
            show_nested(value, indent + "  ")


def _show_estimates(title: str, groups: Mapping[str, Any], turned: bool = False) -> None:
    if not groups:
        return
    measures = [name for name in next(iter(groups.values())) if name != "intervals"]
    table = [[title, *(name.replace("_", " ") for name in measures)]]
    for name, group in groups.items():
        found = [group["intervals"].get(measure) for measure in measures]
        table.append([name, *(f"{Estimate(**it)} {it['n']}" if it else _NONE for it in found)])
    header, *rows = zip(*table, strict=True) if turned else table
    _show_table(header, rows)


def _show_table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    cells = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print()
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    return _NONE if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
