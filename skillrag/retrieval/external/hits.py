"""What a retriever returned, in any usual shape, as passages."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.fields import TEXT, TITLE
from skillrag.ingest.metadata import metadata_of
from skillrag.ingest.record import Record, as_text, folded
from skillrag.storage.identity import digest
from skillrag.trace import Passage

_LISTS = ("passages", "results", "documents", "hits")
_ATTRIBUTES = ("id", "node_id", "title", "text", "page_content", "content", "score", "source")
# Not a document's id, which all its chunks share.
_ID = ("id", "passageid", "chunkid", "nodeid")
_SOURCE = ("source", "filename", "filepath", "url")
_METADATA = ("metadata", "meta")
_RANDOM_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")


def passages_from(hits: object) -> list[Passage]:
    """In the retriever's order, less repeats and blank ones."""
    if isinstance(hits, Mapping):
        hits = next((hits[name] for name in _LISTS if name in hits), hits)
    if isinstance(hits, str | bytes | Mapping) or not isinstance(hits, Iterable):
        raise SkillRagError(f"it returned a {type(hits).__name__}, not a list of passages.")
    found: dict[str, Passage] = {}
    for number, hit in enumerate(hits, 1):
        passage = _passage(hit, f"its hit {number}")
        if found.get(passage.id, passage).text != passage.text:
            passage = replace(passage, id=f"{passage.id}#{digest(passage.text)[:8]}")
        if passage.text:
            found.setdefault(passage.id, passage)
    return list(found.values())


def _passage(hit: Any, place: str) -> Passage:
    if isinstance(hit, tuple | list) and len(hit) == 2 and isinstance(hit[1], Real):
        return replace(_passage(hit[0], place), score=_score(hit[1]))
    record = Record(place, _fields(hit))
    if record.key(TEXT) is None:
        raise record.lacks("text")
    inner = record.get(_METADATA)
    metadata = {as_text(key): it for key, it in inner.items()} if isinstance(inner, Mapping) else {}
    about = Record(f"the metadata of {place}", metadata)
    text, title = cleaned(record.text(TEXT)), cleaned(record.text(TITLE) or _first(about, TITLE))
    source = record.text(_SOURCE) or _first(about, _SOURCE)
    taken = {record.key(names) for names in (TEXT, TITLE, _ID, _SOURCE, _METADATA, ("score",))}
    others = {key: it for key, it in record.fields.items() if key not in taken}
    id_ = record.text(_ID)
    if not isinstance(hit, Mapping) and _RANDOM_ID.fullmatch(id_):
        # Frameworks draw these anew whenever an index is built, and a resumed study would take
        # the same passage for another. Support may still name one: see `Resolver`.
        others["retriever_id"], id_ = id_, ""
    return Passage(
        id=id_ or _first(about, _ID) or digest(title, text),
        title=title,
        text=text,
        score=_score(record.get(("score",))),
        source=source,
        metadata=metadata_of(others | metadata, lambda _: None),
    )


def _fields(hit: Any) -> dict[str, Any]:
    if isinstance(hit, str):
        return {"text": hit}
    if isinstance(hit, Mapping):
        return {as_text(key): value for key, value in hit.items()}
    values = {name: getattr(hit, name, None) for name in (*_ATTRIBUTES, *_METADATA)}
    return {name: it for name, it in values.items() if it is not None and not callable(it)}


def _first(record: Record, names: tuple[str, ...]) -> str:
    """Metadata is free-form, so a field of an unexpected shape is passed over."""
    plain = {folded(key): it for key, it in record.fields.items() if isinstance(it, str | int)}
    return next((as_text(plain[name]).strip() for name in names if plain.get(name, "") != ""), "")


def _score(value: Any) -> float:
    return round(float(value), 4) if isinstance(value, Real) and math.isfinite(value) else 0.0
