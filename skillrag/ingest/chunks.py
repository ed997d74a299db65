"""Sections of a document, cut into passages at paragraphs and sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from semantic_text_splitter import TextSplitter

from skillrag.errors import SkillRagError
from skillrag.ingest.code import CODE
from skillrag.trace import Metadata

_SIZES = range(100, 20_001)

# The splitter takes quadratic time over text without sentences, so it is fed in pieces.
_BREAKS = (r"\n(?=\n)", r"\n", r"\.(?= )", "。", " ", ".")
_PIECE = re.compile("|".join([r"(?s).{1,20000}\Z", *(f".{{10001,19999}}{at}" for at in _BREAKS)]))
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|[。！？]\s*|\n+")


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
    """Each chunk opens with the last sentence of the one before it, unless that ended in code."""
    before = ""
    for gap, chunk in (
        _cut_with_code(text, chunking.size) if "```" in text else _cut(text, chunking.size)
    ):
        lead = last_sentence(before, chunking.overlap)
        # Rows, list items and fences keep their own lines.
        runs_on = "\n" not in gap or (gap.count("\n") > 1 and lead.endswith(tuple(".!?。！？")))
        joint = " " if runs_on and not chunk.startswith("```") else "\n"
        yield f"{lead}{joint}{chunk}" if lead else chunk
        before = chunk


def last_sentence(text: str, overlap: int = DEFAULT_CHUNKING.overlap) -> str:
    """The text's last sentence, or as many of its last words as the overlap allows."""
    if not text or not overlap or text.endswith("```"):
        return ""
    tail = text.encode()[-overlap:].decode(errors="ignore").rstrip()
    if ends := list(_SENTENCE_END.finditer(tail[:-1])):
        return tail[ends[-1].end() :]
    return tail if len(tail) == len(text.rstrip()) else tail.split(" ", 1)[-1]


def _cut(text: str, size: int) -> Iterator[tuple[str, str]]:
    """Chunks of prose, each with the white space that stood before it."""
    gap = "\n\n"
    for piece in _PIECE.findall(text):
        end = 0
        for start, chunk in _splitter(size, trim=True).chunk_indices(piece):
            yield gap + piece[end:start], chunk
            gap, end = "", start + len(chunk)
        gap += piece[end:]


def _cut_with_code(text: str, size: int) -> Iterator[tuple[str, str]]:
    """Code shares a chunk with the prose around it, where both fit."""
    held_gap, held = "", ""
    for gap, part in _parts(text, size):
        if held and gap == "\n\n" and len(f"{held}{gap}{part}".encode()) <= size:
            held += gap + part
            continue
        if held:
            yield held_gap, held
        held_gap, held = gap, part
    if held:
        yield held_gap, held


def _parts(text: str, size: int) -> Iterator[tuple[str, str]]:
    start = 0
    for code in CODE.finditer(text):
        yield from _cut(text[start : code.start()].strip(), size)
        fence, language = code["fence"], code["language"].strip()[:20]
        # Code is cut between lines, and every piece gets fences of its own.
        room = max(size - len(f"{fence}{language}\n\n{fence}".encode()), size // 2)
        for piece in _PIECE.findall(code["code"]):
            for lines in _splitter(room, trim=False).chunks(piece):
                if lines.strip():
                    yield "\n\n", f"{fence}{language}\n{lines.strip(chr(10))}\n{fence}"
        start = code.end()
    yield from _cut(text[start:].strip(), size)


@lru_cache(maxsize=64)
def _splitter(size: int, trim: bool) -> TextSplitter:
    return TextSplitter.from_callback(lambda text: len(text.encode()), size, trim=trim)
