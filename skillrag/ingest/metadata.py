"""A record's other fields, or a document's front matter, as pairs of key and value."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.record import as_text
from skillrag.trace import Metadata

# Every trace stores its passages' metadata, so embeddings and whole documents stay out.
_MOST_VALUES = 50
_MOST_CHARACTERS = 500
_DEEPEST = 4
_WRAPPERS = ("metadata", "meta", "extra_info")


def metadata_of(fields: Mapping[Any, Any], warn: Callable[[str], None]) -> Metadata:
    """Nested keys are joined by dots. The keys of a `metadata` object stand as they are."""
    pairs: list[tuple[str, str]] = []
    for key, value in fields.items():
        is_wrapper = key in _WRAPPERS and isinstance(value, dict)
        for name, inner in value.items() if is_wrapper else [(key, value)]:
            pairs += _pairs(as_text(name).strip(), inner, warn, 1)
    return tuple(dict.fromkeys(pairs))


def _pairs(
    key: str, value: Any, warn: Callable[[str], None], depth: int
) -> Iterator[tuple[str, str]]:
    is_nested = isinstance(value, list | dict)
    text = "" if is_nested else cleaned(as_text(value))
    if len(text) > _MOST_CHARACTERS or (
        is_nested and (len(value) > _MOST_VALUES or depth > _DEEPEST)
    ):
        warn(f"the field {key[:60]!r} was left out where it is too long to keep as metadata.")
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _pairs(f"{key}.{as_text(name).strip()}", inner, warn, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _pairs(key, item, warn, depth + 1)
    elif key and text:
        yield key, text
