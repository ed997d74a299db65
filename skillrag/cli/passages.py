"""A passage in a terminal and in JSON."""

from textwrap import indent

from skillrag.cli.terminal import visible
from skillrag.trace import Passage


def show_text(passage: Passage) -> None:
    """Under its heading, with its own lines and indentation, so that code stays code."""
    print(indent("\n".join(map(visible, passage.text.expandtabs(4).splitlines())), "   "))
    if passage.metadata:
        print(visible(f"   [{'; '.join(map('='.join, passage.metadata))}]"))


def metadata_object(passage: Passage) -> dict[str, str | list[str]]:
    """A key with several values gets a list."""
    values: dict[str, list[str]] = {}
    for key, value in passage.metadata:
        values.setdefault(key, []).append(value)
    return {key: each if each[1:] else each[0] for key, each in values.items()}
