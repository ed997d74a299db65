"""Sections of a document, cut into passages at paragraphs and sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from semantic_text_splitter import TextSplitter

# In UTF-8 bytes, which follow a model's tokens across scripts better than characters do.
# Together they fit the 200 tokens that a passage gets in a prompt.
CHUNK_BYTES = 600
OVERLAP_BYTES = 160

# The splitter takes quadratic time over text without sentences, so it is fed in pieces.
_BREAKS = (r"\n(?=\n)", r"\n", r"\.(?= )", "。", " ", ".")
_PIECE = re.compile("|".join([r"(?s).{1,20000}\Z", *(f".{{10001,19999}}{at}" for at in _BREAKS)]))
_splitter = TextSplitter.from_callback(lambda text: len(text.encode()), CHUNK_BYTES)
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|[。！？]\s*|\n+")
_WRAP = re.compile(r"(?<=[^\n]{30}[^\n.!?:。！？])\n(?!\n|[-*•–] |\d+[.)] )")


@dataclass(frozen=True)
class Section:
    title: str
    """The document's title and the headings above the text."""
    place: str
    """The page, heading or row, for a citation."""
    text: str


def chunks(text: str) -> Iterator[str]:
    """Each chunk opens with the last sentence of the one before it."""
    lead = ""
    for piece in _PIECE.findall(text):
        for chunk in _splitter.chunks(piece):
            yield f"{lead} {chunk}" if lead else chunk
            lead = last_sentence(chunk)


def last_sentence(text: str) -> str:
    """The text's last sentence, or as many of its last words as the overlap allows."""
    tail = text.encode()[-OVERLAP_BYTES:].decode(errors="ignore").rstrip()
    if ends := list(_SENTENCE_END.finditer(tail[:-1])):
        return tail[ends[-1].end() :]
    return tail if len(tail) == len(text.rstrip()) else tail.split(" ", 1)[-1]


def unwrapped(text: str) -> str:
    """Text without the line breaks that only kept it inside a margin."""
    tidy = "\n".join(" ".join(line.split()) for line in text.splitlines())
    return _WRAP.sub(" ", re.sub(r"\n{3,}", "\n\n", tidy)).strip()
