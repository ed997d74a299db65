"""The passages of one file, whatever its format."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import chain
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.chunks import DEFAULT_CHUNKING, Chunking, Section, chunks
from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.opening import suffix_of
from skillrag.ingest.publishers import content_id
from skillrag.ingest.record_passages import record_passages
from skillrag.ingest.records import DELIMITED, JSON, SHEETS
from skillrag.trace import Passage

READERS_VERSION = 2
"""Raised whenever the same file gives other passages. Release 0.1.0 read as version 1."""

# A reader's module is imported on first use: some of their libraries take a while to load.
_READERS = {
    (".txt", ".text"): "text",
    (".md", ".markdown", ".mdx"): "markdown",
    (".html", ".htm", ".xhtml"): "html",
    (".rst",): "rst",
    (".ipynb",): "notebook",
    (".pdf",): "pdf",
    (".docx",): "word",
    (".pptx",): "slides",
}
_SAVE_AS = {".doc": "DOCX", ".odt": "DOCX", ".rtf": "DOCX", ".xls": "XLSX", ".ods": "XLSX"}
_SAVE_AS |= {".ppt": "PPTX", ".odp": "PPTX"}

SIZE_LIMITS = {
    **dict.fromkeys(chain(*_READERS), limits.TEXT_BYTES),
    **dict.fromkeys((".pdf", ".docx", ".pptx", *SHEETS), limits.DOCUMENT_BYTES),
    **dict.fromkeys(JSON + DELIMITED, limits.DATA_BYTES),
}
"""Every suffix that can be read, with or without `.gz` after it."""


def check_readable(path: Path) -> None:
    """Refuse what a file's name and size already rule out."""
    suffix = suffix_of(path)
    if not path.is_file():
        raise SkillRagError("it is not a file, or a folder that can be opened.")
    if suffix not in SIZE_LIMITS:
        kind = f"{suffix} files" if suffix else "files without a suffix"
        advice = _SAVE_AS.get(suffix, "text, Markdown, HTML, PDF, DOCX, PPTX, CSV, XLSX or JSON")
        raise SkillRagError(f"{kind} are not read: save it as {advice}.")
    limits.check_size(path.stat().st_size, SIZE_LIMITS[suffix])


def read_passages(
    path: Path, label: str, warn: Callable[[str], None], chunking: Chunking = DEFAULT_CHUNKING
) -> Iterator[Passage]:
    """`label` names the file in citations and ids. `warn` hears of parts that were left out."""
    check_readable(path)
    empty = True
    for passage in _chunked(_sections(path, warn, label), label, chunking):
        if any(map(str.isalnum, passage.text or passage.title)):
            empty = False
            yield passage
    if empty:
        raise SkillRagError("it holds no text.")


def _sections(path: Path, warn: Callable[[str], None], label: str) -> Iterable[Passage | Section]:
    suffix = suffix_of(path)
    if suffix in JSON + DELIMITED + SHEETS:
        return record_passages(path, label, warn)
    module = next(name for suffixes, name in _READERS.items() if suffix in suffixes)
    sections: Iterable[Section] = import_module(
        f"skillrag.ingest.documents.{module}"
    ).read_sections(path, warn)
    return sections


def _chunked(
    sections: Iterable[Passage | Section], label: str, chunking: Chunking
) -> Iterator[Passage]:
    for section in sections:
        if isinstance(section, Passage):
            yield section
            continue
        source = f"{label}, {section.place}" if section.place else label
        title = cleaned(section.title)
        for text in chunks(cleaned(section.text), chunking):
            id_ = f"{label}#{content_id(title, text)}"
            yield Passage(id_, title, text, source=source, metadata=section.metadata)
