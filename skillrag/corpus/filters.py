"""The passages whose metadata meets conditions such as `year=2024`."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from skillrag.errors import SkillRagError
from skillrag.trace import Metadata

_LISTED = 8


class MetadataIndex:
    """Keys and values match whole, in any letter case."""

    def __init__(self, rows: Iterable[tuple[int, Metadata]], size: int, collection: str) -> None:
        self._size, self._collection = size, collection
        self._positions: dict[str, dict[str, list[int]]] = {}
        for position, pairs in rows:
            for key, value in pairs:
                values = self._positions.setdefault(_folded(key), {})
                values.setdefault(_folded(value), []).append(position)

    def conditions(self, most_values: int) -> list[str]:
        """Every `key=value` that some passage meets, for the keys with few enough values."""
        return sorted(
            f"{key}={value}"
            for key, values in self._positions.items()
            if len(values) <= most_values
            for value in values
        )

    def has(self, key: str, value: str) -> bool:
        return _folded(value) in self._positions.get(key, {})

    def mask(self, conditions: Sequence[str]) -> NDArray[np.bool_]:
        """A passage must meet every key. Where a key is repeated, any of its values will do."""
        by_key: dict[str, NDArray[np.bool_]] = {}
        for condition in conditions:
            key, _, value = map(_folded, condition.partition("="))
            if key not in self._positions:
                raise self._unknown(f"no metadata named {key[:60]!r}", key, list(self._positions))
            if value not in (values := self._positions[key]):
                raise self._unknown(
                    f"no passage whose {key} is {value[:60]!r}", value, list(values)
                )
            by_key.setdefault(key, np.zeros(self._size, dtype=bool))[values[value]] = True
        return np.asarray(np.all(list(by_key.values()), axis=0))

    def _unknown(self, lacking: str, asked: str, known: list[str]) -> SkillRagError:
        close = get_close_matches(asked[:100], known[:10_000], 3) if len(known) > _LISTED else []
        listed = ", ".join(each[:60] for each in close or known[:_LISTED]) or "none at all"
        more = " and more" if not close and len(known) > _LISTED else ""
        return SkillRagError(
            f"The collection {self._collection!r} has {lacking}. "
            f"{'Closest' if close else 'It has'}: {listed}{more}."
        )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().casefold()
