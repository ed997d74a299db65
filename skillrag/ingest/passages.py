"""The passages of one file, whatever its format."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.chunks import DEFAULT_CHUNKING, Chunking, Section, chunks, unwrapped
from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.markup import docx_sections, html_sections, markdown_sections
from skillrag.ingest.opening import open_text, plain_name, suffix_of
from skillrag.ingest.pdf import pdf_sections
from skillrag.ingest.publishers import content_id
from skillrag.ingest.record_passages import record_passages
from skillrag.ingest.records import DELIMITED, JSON, SHEETS
from skillrag.trace import Passage

READERS_VERSION = 2
"""Raised whenever the same file gives other passages. Release 0.1.0 read as version 1."""

_PLAIN = (".txt", ".text", ".rst")
_MARKDOWN = (".md", ".markdown", ".mdx")
_HTML = (".html", ".htm", ".xhtml")
_SAVE_AS = {".doc": "DOCX", ".odt": "DOCX", ".rtf": "DOCX", ".xls": "XLSX", ".ods": "XLSX"}

SIZE_LIMITS = {
    **dict.fromkeys(_PLAIN + _MARKDOWN + _HTML, limits.TEXT_BYTES),
    **dict.fromkeys((".pdf", ".docx", *SHEETS), limits.DOCUMENT_BYTES),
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
        advice = _SAVE_AS.get(suffix, "text, Markdown, HTML, PDF, DOCX, CSV, XLSX or JSON")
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
    if suffix in (".pdf", ".docx"):
        return pdf_sections(path, warn) if suffix == ".pdf" else docx_sections(path)
    if suffix in _MARKDOWN + _HTML:
        return html_sections(path) if suffix in _HTML else markdown_sections(path)
    with open_text(path, limits.TEXT_BYTES) as stream:
        return [Section(plain_name(path).stem, "", unwrapped(stream.read()))]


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
