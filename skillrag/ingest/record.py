"""One row of a table or one JSON value, and the names that people give its fields."""

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from skillrag.errors import SkillRagError

Names = tuple[str, ...]
"""The spellings of one field, as `folded` gives them, the preferred one first."""


@dataclass(frozen=True)
class Record:
    place: str
    """Where it stands in its file, such as `line 3` or `sheet Prices, row 7`."""
    fields: dict[str, Any]
    in_table: bool = False

    def key(self, names: Names) -> str | None:
        """The field that goes by one of these names, as the file spells it."""
        for name in names:
            if keys := self._keys.get(name):
                if len(keys) > 1:
                    raise self.error(f"has both {keys[0]!r} and {keys[1]!r}: keep one of them.")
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

    def error(self, problem: str) -> SkillRagError:
        return SkillRagError(f"{self.place} {problem}")

    def lacks(self, name: str) -> SkillRagError:
        found = ", ".join(repr(key[:40]) for key in list(self.fields)[:12]) or "none"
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
