"""Ids for logged passages: the collection's where it has the same passage, or else their own."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from skillrag.corpus.collection import Collection
from skillrag.storage.identity import digest
from skillrag.trace import Passage

_QUERY_CHARACTERS = 300
_CANDIDATES = 3
# A logged text may add a title or a header to the passage, but not a second passage.
_MOST_ADDED = 2


class PassageIds:
    def __init__(self, collection: Collection | None) -> None:
        self._collection = collection
        self._matched = lru_cache(maxsize=20_000)(self._match)
        self.textless = 0
        """How many were left out, since the log has only an id that the collection lacks."""

    def of(self, passages: Iterable[Passage], taken: dict[str, str]) -> tuple[Passage, ...]:
        """Without repeats. `taken` holds the text of each id that this answer has used so far."""
        found = []
        for logged in passages:
            passage = self._matched(logged.id, logged.text) if self._collection else None
            text = logged.text or (passage.text if passage else "")
            self.textless += not text
            id_ = passage.id if passage else logged.id or f"text-{digest(text)[:10]}"
            is_anothers = not passage and self._collection and self._collection.passage(id_)
            if is_anothers or taken.get(id_, text) != text:
                id_ = f"{id_}-{digest(text)[:10]}"
            if text and id_ not in taken:
                taken[id_] = text
                named = passage or logged
                title, source = logged.title or named.title, logged.source or named.source
                found.append(replace(logged, id=id_, text=text, title=title, source=source))
        return tuple(found)

    def _match(self, id_: str, text: str) -> Passage | None:
        assert self._collection is not None
        namesake = self._collection.passage(id_) if id_ else None
        if not text or (namesake and _is_same(text, namesake)):
            return namesake
        hits = self._collection.search(text[:_QUERY_CHARACTERS], _CANDIDATES)
        return next((hit for hit in hits if _is_same(text, hit)), None)


def squeezed(text: str) -> str:
    """Tools differ in the spaces and line breaks that they keep."""
    return "".join(text.split()).casefold()


def _is_same(text: str, passage: Passage) -> bool:
    logged, own = squeezed(text), squeezed(passage.text)
    return own in logged and len(logged) <= _MOST_ADDED * len(own) + len(passage.title)
