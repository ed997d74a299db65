"""Results as plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

NONE = "-"


def show_rates(questions: int, rates: Mapping[str, float]) -> None:
    print(f"{questions} questions: " + ", ".join(f"{k} {rate:.3f}" for k, rate in rates.items()))


def show_nested(results: Mapping[str, Any], indent: str = "") -> None:
    for name, value in results.items():
        nested = isinstance(value, Mapping)
        print(f"{indent}{name.replace('_', ' ')}: {'' if nested else _cell(value)}".rstrip())
        if nested:
            show_nested(value, indent + "  ")


def show_table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    cells = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print()
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    return NONE if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
