"""Plain text."""

from collections.abc import Callable, Iterator
from pathlib import Path

from skillrag.ingest import limits
from skillrag.ingest.chunks import Section
from skillrag.ingest.opening import open_text, plain_name
from skillrag.ingest.wrapping import unwrapped, with_code_fenced


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_text(path, limits.TEXT_BYTES) as stream:
        text = unwrapped(with_code_fenced(stream.read()))
    yield Section(plain_name(path).stem, "", text)
