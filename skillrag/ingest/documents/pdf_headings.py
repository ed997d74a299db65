"""Which of a PDF's lines are headings, by its outline or else by their type."""

import re
from itertools import groupby
from typing import Any

from skillrag.ingest.documents.pdf_lines import Line

_NUMBER = re.compile(r"[a-z]?\d*|(?:chapter|appendix|part)\w{1,3}")

Bookmarks = dict[int, list[tuple[int, str]]]
"""For each page's index, the levels and titles that the file's outline gives."""


def mark_headings(pages: list[list[Line]], bookmarks: Bookmarks, usual_size: float) -> None:
    if bookmarks:
        for index, page in enumerate(pages):
            _by_bookmarks(page, bookmarks.get(index, []))
        return
    headings: list[Line] = []
    for page in pages:
        for _, group in groupby(page, lambda line: (line.block, round(line.size))):
            lines = list(group)
            first, text = lines[0], " ".join(line.text for line in lines)
            # LiteParse also finds headings that are only bold.
            stands_out = first.size >= 1.15 * usual_size or first.level
            is_short = len(lines) <= 3 and len(text) <= 200 and not text.endswith((".", ",", "。"))
            is_worded = not (first.is_row or first.pitch) and re.search(r"[^\W\d]{2}", text)
            headings += lines if stands_out and is_short and is_worded else []
            for line in lines:
                line.level = 0
    sizes = sorted({round(line.size) for line in headings}, reverse=True)
    for line in headings:
        line.level = sizes.index(round(line.size)) + 1


def bookmarks_of(document: Any) -> Bookmarks:
    bookmarks: Bookmarks = {}
    for mark in document.get_toc():
        if (target := mark.get_dest()) and (index := target.get_index()) is not None:
            bookmarks.setdefault(index, []).append((mark.level + 1, mark.get_title()))
    return bookmarks


def _by_bookmarks(lines: list[Line], bookmarks: list[tuple[int, str]]) -> None:
    """Where the author gave an outline, it says better than type sizes what is a heading."""
    texts = [re.sub(r"[\W_]", "", line.text.casefold()) for line in lines]
    for line in lines:
        line.level = 0
    for level, title in bookmarks:
        wanted = re.sub(r"[\W_]", "", title.casefold())
        spans = [range(at, at + n) for n in (1, 2, 3) for at in range(len(lines) - n + 1)]
        for span in sorted(spans, key=lambda span: -round(lines[span[0]].size)):
            text = "".join(texts[at] for at in span)
            # The page may put a number before the title.
            is_same = wanted and text.endswith(wanted) and _NUMBER.fullmatch(text[: -len(wanted)])
            if is_same and not any(lines[at].level or lines[at].is_row for at in span):
                for at in span:
                    lines[at].level, lines[at].block = level, -1 - span[0]
                break
