"""Warnings about the parts of a file that hold no text that can be read."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

_NAMES = {
    "picture": "picture{s} without alternative text",
    "object": "embedded object{s}",
    "chart": "chart{s}",
    "diagram": "SmartArt diagram{s}",
    "comments": "set{s} of comments",
    "drawing": "layer{s} of pictures and shapes",
}
_OFFICE_PARTS = {
    "object": r"/embeddings/oleObject",
    "chart": r"/charts/chart(?:Ex)?\d+\.xml$",
    "diagram": r"/diagrams/data\d+\.xml$",
    "comments": r"/(?:comments?|modernComment)\w*(?<!Extended)(?<!Ids)(?<!Authors)(?<!sible)\.xml$",
    "drawing": r"^xl/drawings/drawing\d+\.xml$",
}


def report_unread(counts: Counter[str], warn: Callable[[str], None]) -> None:
    names = [f"{n} {_NAMES[kind].format(s='s' * (n > 1))}" for kind, n in counts.items() if n]
    if names:
        warn(f"not read: {', '.join(names)}.")


def office_parts(members: Sequence[str]) -> Counter[str]:
    """The parts of an Office file that no reader here opens, by their names in its archive."""
    found = _OFFICE_PARTS.items()
    return Counter(kind for kind, name in found for member in members if re.search(name, member))


def listed(noun: str, names: Iterable[object]) -> str:
    """Such as `pages 3, 4`, and no more than ten."""
    texts = list(map(str, names))
    more = " and more" if len(texts) > 10 else ""
    return f"{noun}{'s' * (len(texts) > 1)} {', '.join(texts[:10])}{more}"
