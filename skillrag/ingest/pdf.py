"""The text of a PDF, a page at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from threading import Lock

from skillrag.errors import SkillRagError, parsing
from skillrag.ingest import limits
from skillrag.ingest.chunks import Section, last_sentence, unwrapped
from skillrag.ingest.opening import open_bytes, plain_name

# PDFium is not thread-safe, even across documents.
_pdfium = Lock()
_PAGE_NUMBER = re.compile(r"\s(?:page )?\d{1,4}(?: of \d+)?\Z", re.IGNORECASE)


def pdf_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    pages = [unwrapped(page) for page in _pages(path)]
    if not any(pages):
        raise SkillRagError("it has no text, so it is probably a scan: run OCR on it first.")
    if empty := [str(number) for number, page in enumerate(pages, 1) if not page]:
        listed = ", ".join(empty[:10]) + (" and more" if len(empty) > 10 else "")
        warn(f"no text on page{'s' if len(empty) > 1 else ''} {listed} (blank or scanned).")
    for number, (before, page) in enumerate(pairwise(["", *pages]), 1):
        # A sentence that runs over a page break is made whole on the second page.
        runs_on = before and page[:1].islower()
        lead = f"{last_sentence(_PAGE_NUMBER.sub('', before))} " if runs_on else ""
        # Not the title in the metadata, which is too often a template's or a printer's.
        yield Section(plain_name(path).stem, f"page {number}", lead + page)


def _pages(path: Path) -> list[str]:
    import pypdfium2

    with open_bytes(path, limits.DOCUMENT_BYTES) as stream:
        content = stream.read()
    if not content:
        raise SkillRagError("it is empty.")
    with _pdfium, parsing("a PDF"):
        try:
            document = pypdfium2.PdfDocument(content)
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower():
                raise SkillRagError("it is locked with a password: save it without one.") from error
            raise
        pages = []
        with closing(document):
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    # PDFium marks a hyphen at the end of a line, and has already joined the lines.
                    pages.append(re.sub("[\x02\ufffe]", "", text.get_text_range()))
        return pages
