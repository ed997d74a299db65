"""Documents with headings. Markdown and DOCX become HTML, so that one reader outlines all three."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skillrag.errors import parsing
from skillrag.ingest import limits
from skillrag.ingest.chunks import Section
from skillrag.ingest.opening import open_office, open_text, plain_name

_UNSEEN = "script, style, noscript, template, svg, nav, select, iframe, [hidden], a.headerlink"
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_PARAGRAPHS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote"}
_PARAGRAPHS |= {"ul", "ol", "dl", "table", "figure", "details", "form", "address", "hr", "pre"}
_LINES = {"li", "dt", "dd", "tr", "td", "th", "br", "caption", "figcaption", "summary"}
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*\n", re.DOTALL)
_TITLE_LINE = re.compile(r"^title:[ \t]*[\"']?(.*?)[\"']?[ \t]*$", re.MULTILINE)
_TITLE_CHARACTERS = 200
_LABEL = re.compile(r"[^\d.:]{1,40}")


def html_sections(path: Path) -> Iterator[Section]:
    with open_text(path, limits.TEXT_BYTES) as stream:
        return _sections(stream.read(), path)


def markdown_sections(path: Path) -> Iterator[Section]:
    from markdown_it import MarkdownIt

    with open_text(path, limits.TEXT_BYTES) as stream:
        text, title = stream.read().replace("\0", ""), ""
    if front := _FRONT_MATTER.match(text):
        text, title = text[front.end() :], "".join(_TITLE_LINE.findall(front[1])[:1])
    return _sections(MarkdownIt("commonmark").enable("table").render(text), path, title)


def docx_sections(path: Path) -> Iterator[Section]:
    import mammoth

    with open_office(path, "DOCX") as stream:
        html = mammoth.convert_to_html(
            stream,
            style_map="p[style-name='Title'] => title",
            include_embedded_style_map=False,
            convert_image=lambda image: [],
        ).value
    return _sections(html, path)


def _sections(html: str, path: Path, title: str = "") -> Iterator[Section]:
    from selectolax.lexbor import LexborHTMLParser

    with parsing("HTML"):
        tree = LexborHTMLParser(html)
        # Inner ones first: removing a node frees all that it holds.
        for node in reversed(tree.css(_UNSEEN)):
            node.decompose()
        named = tree.css_first("title")
        title = title or (_one_line(named.text()) if named else "")
        parts = _parts(tree.body) if tree.body else []

    levels = [level for level, _, _ in parts if level]
    if not title and levels[:1] == [1] and levels.count(1) == 1:
        title = next(heading for level, heading, _ in parts if level)
    title = title[:_TITLE_CHARACTERS] or plain_name(path).stem
    above: dict[int, str] = {}
    for at, (level, heading, text) in enumerate(parts):
        if level:
            above = {outer: name for outer, name in above.items() if outer < level}
            above[level] = heading[:_TITLE_CHARACTERS]
        has_subsections = at + 1 < len(parts) and parts[at + 1][0] > level
        # A heading is kept as text where no title would carry it whole.
        if len(heading) > _TITLE_CHARACTERS or not (text or has_subsections):
            text = f"{heading}\n\n{text}".strip()
        if text:
            headings = [name for name in above.values() if name != title]
            yield Section(" > ".join([title, *headings]), " > ".join(headings), text)


def _parts(body: Any) -> list[tuple[int, str, str]]:
    """Each heading's level and words, and the text under it. Level 0 is before any heading."""
    parts: list[tuple[int, str, list[str]]] = [(0, "", [])]
    for piece in _walk(body):
        if isinstance(piece, str):
            parts[-1][2].append(piece)
        else:
            parts.append((*piece, []))
    return [(level, heading, _tidy("".join(pieces))) for level, heading, pieces in parts]


def _walk(root: Any) -> Iterator[str | tuple[int, str]]:
    # A stack, because unclosed tags can nest a page deeper than Python may recurse.
    stack = list(root.iter(include_text=True))[::-1]
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            yield node
        elif node.is_text_node:
            yield re.sub(r"\s+", " ", node.text())
        elif node.tag in _LEVELS:
            if heading := _inline(node):
                yield _LEVELS[node.tag], heading
        elif node.tag == "pre":
            yield f"\n\n{node.text()}\n\n"
        elif node.tag == "table" and len(node.css("table, h1, h2, h3, h4, h5, h6")) <= 1:
            yield f"\n\n{_table(node)}\n\n"
        elif node.is_element_node and node.tag != "title":
            gap = "\n\n" if node.tag in _PARAGRAPHS else "\n" if node.tag in _LINES else ""
            yield gap
            stack += [gap if len(gap) > 1 else "", *list(node.iter(include_text=True))[::-1]]


def _table(table: Any) -> str:
    """A row a line, each cell under its column's name, so that a chunk needs no header row."""
    lines = [_inline(caption) for caption in table.css("caption")]
    header: list[str] = []
    rows = table.css("tr")
    for row in rows:
        cells = [cell for cell in row.iter() if cell.tag in ("td", "th")]
        texts = [_inline(cell) for cell in cells]
        is_header = all(cell.tag == "th" for cell in cells) or (
            row is rows[0] and not table.css_first("th") and _looks_like_header(cells, texts)
        )
        if not header and len(rows) > 1 and is_header:
            header = texts
        elif len(texts) == len(header):
            pairs = zip(header, texts, strict=True)
            lines.append(
                "; ".join(f"{name}: {text}".removeprefix(": ") for name, text in pairs if text)
            )
        else:
            lines.append(" | ".join(filter(None, texts)))
    if header and not any(len(list(row.iter())) == len(header) for row in rows[1:]):
        lines.insert(0, " | ".join(header))
    return "\n".join(lines)


def _looks_like_header(cells: list[Any], texts: list[str]) -> bool:
    """Word marks a header row only if it repeats on every page, which few authors ask for."""
    bold = [_one_line("".join(part.text() for part in cell.css("strong, b"))) for cell in cells]
    # Two plain columns are as often names beside their values.
    are_labels = len(cells) > 2 and all(_LABEL.fullmatch(text) for text in texts)
    return len(cells) > 1 and any(texts) and (bold == texts or are_labels)


def _inline(node: Any) -> str:
    return _one_line(
        "".join(piece if isinstance(piece, str) else piece[1] for piece in _walk(node))
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(_one_line, text.split("\n")))).strip()
