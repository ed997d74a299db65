"""Results that were measured on benchmarks and ship without any of their text."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from skillrag.analysis.benchmarks import FOLDER
from skillrag.analysis.maps.drawn_map import DrawnMap
from skillrag.analysis.maps.failure_table import Row
from skillrag.analysis.separability.linear_probe import Separability
from skillrag.analysis.separability.planted import Planted
from skillrag.errors import SkillRagError

PLANTED_FILE, FAILURES_FILE = "planted.json", "failures.json"
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class BenchmarkFailures:
    """The attempts of several benchmarks' studies, mapped and tested together."""

    model: str
    questions: int
    rows: list[Row]
    maps: list[DrawnMap]
    separability: dict[str, Separability]


def shipped_planted(folder: Path | None = None) -> dict[str, Planted]:
    """By model, in the order in which they were shipped."""
    return _read((folder or FOLDER) / PLANTED_FILE, dict[str, Planted]) or {}


def shipped_failures() -> BenchmarkFailures | None:
    return _read(FOLDER / FAILURES_FILE, BenchmarkFailures)


def has_failures() -> bool:
    return (FOLDER / FAILURES_FILE).exists()


def _read(path: Path, kind: type[_Value]) -> _Value | None:
    if not path.exists():
        return None
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValueError as error:
        raise SkillRagError(f"{path} is damaged: install Skill-RAG again.") from error
