"""How long work tells a terminal or a page where it stands."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    doing: str
    done: int = 0
    total: int = 0
    """Zero when the amount of work is unknown."""
    unit: str = ""


Report = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """The report for callers that do not watch."""
