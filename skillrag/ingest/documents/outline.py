"""Text under headings, as sections that carry the path of headings above them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillrag.ingest.chunks import Section

_TITLE_CHARACTERS = 200


@dataclass
class Part:
    level: int
    """Its heading's level from 1, or 0 for text that goes on under the headings so far."""
    heading: str
    text: str
    place: str = ""
    """For a citation. Without one, the headings are cited."""


def outlined(parts: Sequence[Part], title: str) -> Iterator[Section]:
    title = title[:_TITLE_CHARACTERS]
    above: dict[int, str] = {}
    for at, part in enumerate(parts):
        if part.level:
            above = {outer: name for outer, name in above.items() if outer < part.level}
            above[part.level] = part.heading[:_TITLE_CHARACTERS]
        has_subsections = at + 1 < len(parts) and parts[at + 1].level > part.level
        text = part.text
        # A heading is kept as text where no title would carry it whole.
        if len(part.heading) > _TITLE_CHARACTERS or not (text or has_subsections):
            text = f"{part.heading}\n\n{text}".strip()
        if text:
            headings = [name for name in above.values() if name and name != title]
            yield Section(" > ".join([title, *headings]), part.place or " > ".join(headings), text)
