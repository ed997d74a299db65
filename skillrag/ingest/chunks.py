"""Sections of a document, cut into passages at paragraphs and sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from semantic_text_splitter import TextSplitter

from skillrag.errors import SkillRagError
from skillrag.trace import Metadata

_SIZES = range(100, 20_001)

# The splitter takes quadratic time over text without sentences, so it is fed in pieces.
_BREAKS = (r"\n(?=\n)", r"\n", r"\.(?= )", "。", " ", ".")
_PIECE = re.compile("|".join([r"(?s).{1,20000}\Z", *(f".{{10001,19999}}{at}" for at in _BREAKS)]))
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|[。！？]\s*|\n+")
_WRAP = re.compile(r"(?<=[^\n]{30}[^\n.!?:。！？])\n(?!\n|[-*•–] |\d+[.)] )")


@dataclass(frozen=True)
class Section:
    title: str
    """The document's title and the headings above the text."""
    place: str
    """The page, heading or row, for a citation."""
    text: str
    metadata: Metadata = ()


@dataclass(frozen=True)
class Chunking:
    """In UTF-8 bytes, which follow a model's tokens across scripts better than characters do.

    The defaults together fit the 200 tokens that a passage gets in a prompt.
    """

    size: int = 600
    overlap: int = 160
    """The most that a chunk repeats of the one before it, on top of its size."""

    def __post_init__(self) -> None:
        if type(self.size) is not int or self.size not in _SIZES:
            raise SkillRagError(
                f"The chunk size must be a whole number of bytes from {_SIZES[0]} to "
                f"{_SIZES[-1]:,}, not {self.size!r}."
            )
        if type(self.overlap) is not int or not 0 <= self.overlap < self.size:
            raise SkillRagError(
                f"The overlap must be a whole number of bytes from 0 to {self.size - 1:,}, "
                f"which is less than the chunk size, not {self.overlap!r}."
            )


DEFAULT_CHUNKING = Chunking()


def chunks(text: str, chunking: Chunking = DEFAULT_CHUNKING) -> Iterator[str]:
    """Each chunk opens with the last sentence of the one before it."""
    splitter = TextSplitter.from_callback(lambda text: len(text.encode()), chunking.size)
    lead = ""
    for piece in _PIECE.findall(text):
        for chunk in splitter.chunks(piece):
            yield f"{lead} {chunk}" if lead else chunk
            lead = last_sentence(chunk, chunking.overlap)


def last_sentence(text: str, overlap: int = DEFAULT_CHUNKING.overlap) -> str:
    """The text's last sentence, or as many of its last words as the overlap allows."""
    tail = text.encode()[-overlap:].decode(errors="ignore").rstrip() if overlap else ""
    if ends := list(_SENTENCE_END.finditer(tail[:-1])):
        return tail[ends[-1].end() :]
    return tail if len(tail) == len(text.rstrip()) else tail.split(" ", 1)[-1]


def unwrapped(text: str) -> str:
    """Text without the line breaks that only kept it inside a margin."""
    tidy = "\n".join(" ".join(line.split()) for line in text.splitlines())
    return _WRAP.sub(" ", re.sub(r"\n{3,}", "\n\n", tidy)).strip()
