"""The methods' table as JSON-ready data."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from skillrag.analysis import metrics
from skillrag.trace import Estimate

Outcomes = dict[str, dict[str, metrics.Measures]]
"""By method, then by question."""


def compare_methods(outcomes: Outcomes) -> dict[str, Any]:
    return {
        "methods": {name: flat(metrics.summarise(rows)) for name, rows in outcomes.items()},
        "differences": {pair: flat(rows) for pair, rows in metrics.differences(outcomes).items()},
    }


def flat(estimates: Mapping[str, Estimate | None]) -> dict[str, Any]:
    """Plain numbers under their names, and the same with intervals under `intervals`."""
    values = {name: estimate.value if estimate else None for name, estimate in estimates.items()}
    return values | {"intervals": {name: asdict(it) for name, it in estimates.items() if it}}
