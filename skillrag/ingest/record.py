"""One row of a table or one JSON value, and the names that people give its fields."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NoReturn

from skillrag.errors import SkillRagError
from skillrag.ingest.cell_lists import listed

Names = tuple[str, ...]
"""The spellings of one field, as `folded` gives them, the preferred one first."""

OnFault = Callable[[SkillRagError], None]
"""Hears of a row that cannot be read. If it returns, reading goes on with the next row."""


def refuse(error: SkillRagError) -> NoReturn:
    raise error


@dataclass(frozen=True)
class Record:
    place: str
    """Where it stands in its file, such as `line 3` or `sheet Prices, row 7`."""
    fields: dict[str, Any]
    in_table: bool = False
    sheet: str = ""

    def key(self, names: Names) -> str | None:
        """The field that goes by one of these names, as the file spells it."""
        for name in names:
            if keys := self._keys.get(name):
                # MongoDB's exports add an `_id` beside the user's own `id`.
                keys = [key for key in keys if key[0] != "_"] or keys
                if len(keys) > 1:
                    raise self.error(f"has {keys[0].strip()!r} twice: keep one of them.")
                return keys[0]
        return None

    def get(self, names: Names) -> Any:
        key = self.key(names)
        return None if key is None else self.fields[key]

    def text(self, names: Names) -> str:
        """The field as trimmed text, empty when it is absent."""
        value = self.get(names)
        if isinstance(value, list | dict):
            raise self.error(f"has a list or an object for {self.key(names)!r}, not one value.")
        return as_text(value).strip()

    def items(self, names: Names, separators: str = "|") -> list[Any]:
        """The field as a list. A table's cell spells one as JSON, as Python or with separators."""
        value = self.get(names)
        if isinstance(value, str) and self.in_table:
            value = listed(value.strip(), separators)
            if ... in value:
                raise self.error(
                    f"has a list for {self.key(names)!r} that was cut short with '...' when it "
                    "was saved: save it as JSON Lines."
                )
        return value if isinstance(value, list) else [value]

    def texts(self, names: Names, separators: str = "|") -> tuple[str, ...]:
        values = self.items(names, separators)
        if any(isinstance(item, list | dict) for item in values):
            raise self.error(f"needs a text or a list of texts for {self.key(names)!r}.")
        return tuple(as_text(item) for item in values if item is not None)

    def error(self, problem: str) -> SkillRagError:
        return SkillRagError(f"{self.place} {problem}")

    def lacks(self, name: str) -> SkillRagError:
        found = ", ".join(repr(key[:40].strip()) for key in list(self.fields)[:12]) or "none"
        part = "column" if self.in_table else "field"
        return self.error(f"has no {part} named {name!r} (found: {found}).")

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for key in self.fields:
            keys.setdefault(folded(key), []).append(key)
        return keys


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`Gold Answer`, `gold_answer` and `goldAnswer` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def as_text(value: object) -> str:
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which nothing can store or print.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value)
