"""The text of a PDF, cited by page and titled by its headings."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median
from threading import Lock
from typing import Any

import liteparse
import pypdfium2

from skillrag.errors import SkillRagError, parsing
from skillrag.ingest import limits
from skillrag.ingest.chunks import Section, last_sentence
from skillrag.ingest.code import fenced
from skillrag.ingest.documents.outline import Part, outlined
from skillrag.ingest.documents.pdf_headings import bookmarks_of, mark_headings
from skillrag.ingest.documents.pdf_lines import Line, page_lines
from skillrag.ingest.documents.pdf_margins import without_margins
from skillrag.ingest.documents.pdf_words import UNKNOWN
from skillrag.ingest.opening import open_bytes, plain_name
from skillrag.ingest.unread import listed
from skillrag.ingest.wrapping import Spelling, flowed, unwrapped

# PDFium is not thread-safe, even across documents.
_pdfium = Lock()
_ENDS = tuple(".!?:。！？")
_ITEM = re.compile(r"[-*•–◦▪] |\(?\w{1,2}[.)] |\[\d+\] ")


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_bytes(path, limits.DOCUMENT_BYTES) as stream:
        content = stream.read()
    with _pdfium, parsing("a PDF"), closing(_opened(content)) as document:
        pages, heights, scans = _pages(document, content)
        bookmarks = bookmarks_of(document)
    if not any(pages):
        raise SkillRagError("it has no text, so it is probably a scan: run OCR on it first.")
    if empty := [number for number, page in enumerate(pages, 1) if not page]:
        warn(f"no text on {listed('page', empty)} (blank or scanned).")
    if scans:
        warn(f"no text but a few words on {listed('page', scans)} (scanned, or a picture).")
    if garbled := [n for n, page in enumerate(pages, 1) if any(UNKNOWN in it.text for it in page)]:
        warn(f"not read: some symbols on {listed('page', garbled)}, which stand as {UNKNOWN}.")
    pages, margins = without_margins(pages, heights)
    lines = [line for page in pages for line in page]
    if all(line.pitch for line in lines):
        # A document that is all in a typewriter face is prose.
        for line in lines:
            line.pitch = 0
    # Weighted by length, so that many short labels do not set the size of the text.
    usual = median([line.size for line in lines for _ in range(1 + len(line.text) // 20)] or [0])
    mark_headings(pages, bookmarks, usual)
    # Not the title in the metadata, which is too often a template's or a printer's.
    title = plain_name(path).stem
    yield from outlined(
        list(_parts(pages, usual, Spelling("\n".join(it.text for it in lines)))), title
    )
    if margins:
        yield Section(
            f"{title} > Headers and footers", f"page {min(margins.values())}", "\n".join(margins)
        )


def _opened(content: bytes) -> Any:
    if not content:
        raise SkillRagError("it is empty.")
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise SkillRagError("it is locked with a password: save it without one.") from error
        raise


def _pages(document: Any, content: bytes) -> tuple[list[list[Line]], list[float], list[int]]:
    """Each page's lines and height, and the numbers of scanned pages that carry a few words."""
    parser = liteparse.LiteParse(
        ocr_enabled=False,
        quiet=True,
        max_pages=len(document),
        keep_headers_footers=True,
        extract_blocks=True,
        extract_form_fields=True,
        extract_annotations=True,
        extract_vector_graphics=True,
    )
    layouts = parser.parse(content[content.find(b"%PDF") :]).pages
    pages, scans = [], []
    for number, (page, layout) in enumerate(zip(document, layouts, strict=True), 1):
        with closing(page):
            pages.append(page_lines(page, layout))
            if 0 < sum(len(line.text) for line in pages[-1]) < 150 and _is_picture(page):
                scans.append(number)
    return pages, [layout.height for layout in layouts], scans


def _is_picture(page: Any) -> bool:
    boxes = (it.get_bounds() for it in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(2 * covered > page.get_width() * page.get_height())


def _parts(pages: list[list[Line]], usual: float, spelling: Spelling) -> Iterator[Part]:
    before: list[Line] = []
    for number, page in enumerate(pages, 1):
        parts, place = [(0, "", list[Line]())], f"page {number}"
        for (level, _), run in groupby(page, lambda line: (line.level, line.level and line.block)):
            if level:
                parts.append((level, flowed("\n".join(line.text for line in run)), []))
            else:
                parts[-1][2].extend(run)
        # A sentence that runs over a page break is made whole on the second page.
        if before and (lines := parts[0][2]) and _runs_on(before[-1], lines[0]):
            lead = last_sentence(_text(before[-4:], spelling))
            lines[0] = replace(lines[0], text=unwrapped(_joined(lead, lines[0].text), spelling))
        for level, heading, lines in parts:
            if level or lines:
                yield Part(level, heading, _text(lines, spelling), place)
        before = parts[-1][2]
        # Footnotes, in smaller type, stand between the halves of such a sentence.
        while before and before[-1].size < 0.93 * usual:
            before.pop()


def _text(lines: list[Line], spelling: Spelling) -> str:
    blocks = []
    for (is_code, is_row), group in groupby(lines, lambda line: (bool(line.pitch), line.is_row)):
        run = list(group)
        if is_row:
            blocks.append("\n".join(line.text for line in run))
        else:
            blocks.append(_code(run) if is_code else unwrapped(_prose(run), spelling))
    return "\n\n".join(blocks)


def _code(lines: list[Line]) -> str:
    margin, text = min(line.left for line in lines), ""
    for above, line in pairwise([lines[0], *lines]):
        text += "\n\n" if line.baseline - above.baseline > 1.8 * line.size else "\n"
        text += " " * min(round((line.left - margin) / line.pitch), 80) + line.text
    return fenced(text)


def _prose(lines: list[Line]) -> str:
    text = lines[0].text
    for above, line in pairwise(lines):
        is_apart = line.block != above.block or line.baseline - above.baseline > 1.7 * line.size
        if _runs_on(above, line) and (line.text[0].islower() or not is_apart):
            text = _joined(text, line.text)
        else:
            text += ("\n\n" if is_apart else "\n") + line.text
    return text


def _runs_on(above: Line, line: Line) -> bool:
    is_prose = not (above.pitch or above.is_row or line.pitch or line.is_row)
    is_open = above.is_full and not above.text.endswith(_ENDS)
    return is_prose and is_open and abs(above.size - line.size) < 1 and not _ITEM.match(line.text)


def _joined(text: str, line: str) -> str:
    """A break after a hyphen is left to `unwrapped`, which knows how the document spells."""
    if re.fullmatch(r"\w-", text[-2:]):
        return f"{text}\n{line}"
    return text[:-1] + flowed(f"{text[-1:]}\n{line}")
