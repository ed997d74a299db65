"""The files that a person means by a name."""

import unicodedata
from collections.abc import Collection
from difflib import get_close_matches


def labels_named(name: str, labels: Collection[str]) -> list[str]:
    """By the first rule that fits: the label, its end, a longer path to it, a folder, a stem."""
    if name in labels:
        return [name]
    wanted = _folded(name)
    folded = {label: _folded(label) for label in labels}
    rules = (
        lambda label: label == wanted,
        lambda label: label.endswith(wanted),
        lambda label: wanted.endswith(label),
        lambda label: f"{wanted}/" in label,
        lambda label: label.rpartition(".")[0].endswith(wanted),
    )
    for rule in rules:
        if found := [label for label, its in folded.items() if rule(its)]:
            # The path docs/hr/leave.md ends with hr/leave.md, and also with another leave.md.
            return [max(found, key=len)] if rule is rules[2] else found
    return []


def unknown_file(name: str, labels: Collection[str], collection: str) -> str:
    close = get_close_matches(name, list(labels), 3)
    listed = ", ".join(close or list(labels)[:5]) + (not close and len(labels) > 5) * " and more"
    return (
        f"The collection {collection!r} has no file named {name!r}. "
        f"{'Closest' if close else 'It has'}: {listed}."
    )


def _folded(name: str) -> str:
    path = unicodedata.normalize("NFC", name).strip().casefold().replace("\\", "/")
    return "/" + path.removeprefix("./").strip("/")
