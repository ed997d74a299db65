"""Running headers and footers: lines that recur at the top or the foot of a PDF's pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from skillrag.ingest.documents.pdf_lines import Line

_MARGIN = 0.14
_PAGE_NUMBER = re.compile(
    r"(?i)(?:^|\b(?:page|seite|p\.) ?)(\d{1,5})\b(?: ?(?:of|/|von) ?\d+)?"
    r"|\b(\d{1,5})(?: ?(?:of|/) ?\d+)?\W*$"
)

Mark = tuple[int, str | int]
"""A line's height on the page, with its text or with how far its number is from the page's."""


def without_margins(
    pages: Sequence[list[Line]], heights: Sequence[float]
) -> tuple[list[list[Line]], dict[str, int]]:
    """The pages without those lines, and the words in them, each with the page it is first on."""
    found = [
        [
            (line, mark, words)
            for line in _outermost(lines, height)
            for mark, words in _marks(line, n)
        ]
        for n, (lines, height) in enumerate(zip(pages, heights, strict=True), 1)
    ]
    counts = Counter(mark for page in found for mark in {mark for _, mark, _ in page})
    least = 2 if len(pages) < 6 else 3
    # The text's first line may recur too, as `Note` does, but most lines at its height do not.
    recurring = Counter(
        row for page in found for row in {it[0] for _, it, _ in page if counts[it] >= least}
    )
    used = Counter(row for lines in pages for row in set(map(_row, lines)))
    kept, said = [], dict[str, int]()
    for number, (lines, page) in enumerate(zip(pages, found, strict=True), 1):
        running = {
            id(line): words
            for line, mark, words in page
            if counts[mark] >= least and 2 * recurring[mark[0]] >= used[mark[0]]
        }
        kept.append([line for line in lines if id(line) not in running])
        for words in filter(None, running.values()):
            said.setdefault(words, number)
    return kept, said


def _outermost(lines: list[Line], height: float) -> Iterator[Line]:
    """Up to five lines in each margin, if a gap parts them from the rest of the page."""
    for edge in (0, height):
        inward = sorted(lines, key=lambda line: abs(line.baseline - edge))
        for at in range(min(len(inward), 5), 0, -1):
            line, rest = inward[at - 1], inward[at : at + 1]
            is_apart = all(abs(it.baseline - line.baseline) > 1.7 * line.size for it in rest)
            if abs(line.baseline - edge) < _MARGIN * height and is_apart:
                yield from (it for it in inward[:at] if not it.is_row)
                break


def _marks(line: Line, page: int) -> Iterator[tuple[Mark, str]]:
    """The ways in which it may recur, each with what it then says."""
    height = _row(line)
    yield (height, line.text), line.text
    if re.fullmatch(r"[ivxl]{1,6}", line.text):
        yield (height, "roman"), ""
    # `Chapter 2` may open page 2, but in larger type than a page number's.
    for number in _PAGE_NUMBER.finditer(line.text) if line.size < 13 else ():
        words = line.text[: number.start()] + line.text[number.end() :]
        offset, words = int(number[1] or number[2]) - page, words.strip(" -–|")
        # `Invoice 1001` also counts up from page to page.
        if offset <= 1 or not words or not number[0][0].isdigit():
            yield (height, offset), words


def _row(line: Line) -> int:
    return round(line.baseline / 4)
