"""Typed results to and from the JSON that is stored and printed."""

from dataclasses import asdict
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, PlainSerializer, TypeAdapter

from skillrag.trace import Estimate

_Name = TypeVar("_Name")
_Result = TypeVar("_Result")


def to_json(result: object) -> dict[str, Any]:
    return dict(TypeAdapter(type(result)).dump_python(result, mode="json"))


def from_json(kind: type[_Result], data: object) -> _Result:
    return TypeAdapter(kind).validate_python(data)


def _flat(estimates: dict[str, Estimate | None]) -> dict[str, Any]:
    values = {name: estimate and estimate.value for name, estimate in estimates.items()}
    return values | {"intervals": {name: asdict(it) for name, it in estimates.items() if it}}


def _nested(flat: dict[str, Any]) -> dict[str, Any]:
    return {name: flat["intervals"].get(name) for name in flat if name != "intervals"}


Estimates = Annotated[
    dict[_Name, Estimate | None], BeforeValidator(_nested), PlainSerializer(_flat)
]
"""In JSON, plain numbers under their names, and the same with intervals under `intervals`."""
