"""The names of a table's columns, where its header has several rows."""

import re
from collections.abc import Sequence
from itertools import zip_longest

_YEAR = re.compile(r"(?:19|20)\d\d")


def is_figure(cell: str) -> bool:
    """A number, price or date. A year is as likely to name a column."""
    cell = cell.strip()
    return bool(re.fullmatch(r"\W{0,3}\d[\d\W]*\w{0,3}", cell)) and not _YEAR.fullmatch(cell)


def joined_names(rows: Sequence[Sequence[str]]) -> list[str]:
    """`2023` over `Sales` is `2023 Sales`. A cell that spans both rows is named once."""
    columns = zip_longest(*rows, fillvalue="")
    return [" ".join(dict.fromkeys(filter(None, map(str.strip, column)))) for column in columns]


def two_row_header(
    upper: Sequence[str], lower: Sequence[str], body: Sequence[str]
) -> list[str] | None:
    """The columns' names, if the upper row names groups and the lower the columns in them.

    `body` is the row below both.
    """
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    groups: list[str] = []
    for name, below in pairs:
        # A group's name is written once, over its first column, or merged across them all.
        groups.append(name or (groups[-1] if groups and below else ""))
    spread = [at for at in range(1, len(pairs)) if groups[at] and groups[at] == groups[at - 1]]
    if not spread or any(is_figure(cell) for cell in (*upper, *lower)):
        return None
    if not all(pairs[at][1] and pairs[at - 1][1] not in ("", pairs[at][1]) for at in spread):
        return None
    # A title over a plain header has a single name, in the first column.
    corner, below_corner = next(pair for pair in pairs if any(pair))
    labels = [below for _, below in pairs if below]
    several = len(set(filter(None, groups))) > 1
    is_header = below_corner in ("", corner) or not corner or len(set(labels)) < len(labels)
    merged = [at for at in spread if pairs[at][0]]
    is_header |= any(is_figure(cell) for at, cell in enumerate(body) if at in merged)
    return joined_names([groups, lower]) if several and is_header else None
