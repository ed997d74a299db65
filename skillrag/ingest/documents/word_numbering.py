"""The numbers that Word puts before clauses, headings and list items. The file holds only rules."""

import re
from typing import Any

from skillrag.ingest.notation import numeral

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


def value_of(element: Any, path: str, default: str = "") -> str:
    found = None if element is None else element.find("/".join(W + it for it in path.split("/")))
    return default if found is None else str(found.get(f"{W}val", "1"))


class Numbering:
    def __init__(self, definitions: Any) -> None:
        self._lists = {it.get(f"{W}numId"): it for it in definitions.iter(f"{W}num")}
        shared = list(definitions.iter(f"{W}abstractNum"))
        self._shared = {it.get(f"{W}abstractNumId"): it for it in shared}
        self._linked = {value_of(it, "styleLink"): it for it in shared if value_of(it, "styleLink")}
        self._counts: dict[str, dict[int, int]] = {}
        self._restarted: set[tuple[str, int]] = set()

    def next_label(self, list_id: str, level: int) -> str:
        """Such as `2.1` or `(a)`. Paragraphs must be given in the document's order."""
        if list_id not in self._lists:
            return ""
        # Lists with one definition count on from each other, unless one is told to restart.
        counts = self._counts.setdefault(value_of(self._lists[list_id], "abstractNumId"), {})
        rule, restart = self._rule(list_id, level)
        if restart and (list_id, level) not in self._restarted:
            self._restarted.add((list_id, level))
            counts[level] = int(restart)
        else:
            counts[level] = counts.get(level, int(value_of(rule, "start", "1")) - 1) + 1
        for deeper in [other for other in counts if other > level]:
            if value_of(self._rule(list_id, deeper)[0], "lvlRestart") != "0":
                del counts[deeper]

        def number(found: re.Match[str]) -> str:
            outer = self._rule(list_id, int(found[1]) - 1)[0]
            count = counts.setdefault(int(found[1]) - 1, int(value_of(outer, "start", "1")))
            style = "decimal" if value_of(rule, "isLgl") == "1" else value_of(outer, "numFmt")
            text = numeral(count, _STYLES.get(style, "1"))
            return "" if style == "none" else text.zfill(2 * (style == "decimalZero"))

        if value_of(rule, "numFmt") == "bullet":
            return "-"
        return re.sub(r"%([1-9])", number, value_of(rule, "lvlText"))

    def _rule(self, list_id: str, level: int) -> tuple[Any, str]:
        """A level's format, and the number at which this list restarts it, if it does."""
        at = f"[@{W}ilvl='{level}']"
        override = self._lists[list_id].find(f"{W}lvlOverride{at}")
        shared = self._shared.get(value_of(self._lists[list_id], "abstractNumId"))
        shared = self._linked.get(value_of(shared, "numStyleLink"), shared)
        rules = (it.find(f"{W}lvl{at}") for it in (override, shared) if it is not None)
        return next((it for it in rules if it is not None), None), value_of(
            override, "startOverride"
        )
