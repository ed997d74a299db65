"""The built-in collection and its questions."""

import json
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from skillrag.storage.home import ASSETS
from skillrag.trace import Passage, Question

FOLDER = ASSETS / "starter"


def passages() -> list[Passage]:
    return [Passage(**row) for row in _rows("passages")]


def questions(split: Literal["train", "test"]) -> list[Question]:
    return TypeAdapter(list[Question]).validate_python(_rows(split))


@cache
def _rows(name: str) -> list[dict[str, Any]]:
    with (FOLDER / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
