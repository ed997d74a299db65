"""HTML as text. Most other formats become HTML first, so that one reader lays out them all."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from skillrag.errors import parsing
from skillrag.ingest import limits
from skillrag.ingest.chunks import Section
from skillrag.ingest.code import fenced
from skillrag.ingest.documents.equations import mathml_text
from skillrag.ingest.documents.grids import Cell, table_lines
from skillrag.ingest.documents.outline import Part, outlined
from skillrag.ingest.notation import numeral, subscript, superscript
from skillrag.ingest.opening import open_text, plain_name
from skillrag.ingest.unread import report_unread
from skillrag.ingest.wrapping import flowed

_UNSEEN = "script:not([type^='math/tex']), style, noscript, template, nav, [hidden], a.headerlink"
_UNSEEN += ", [role=navigation]"
# KaTeX and Wikipedia draw every equation a second time, beside its MathML.
_UNSEEN += ", .katex-html, img[class*=mwe-math-fallback]"
_STRUCK = "del, s, strike, [style*=line-through]"
_UNREAD = {"img:not([alt], [title])": "picture", "iframe, embed, object, video, audio": "object"}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_PARAGRAPHS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote"}
_PARAGRAPHS |= {"ul", "ol", "dl", "table", "figure", "details", "form", "address", "hr", "fieldset"}
_LINES = {"li", "dt", "dd", "tr", "td", "th", "br", "caption", "figcaption", "summary", "legend"}
_BOXES = {"span", "label", "a", "button"}
# Boxes that a style sheet sets apart, as in `Seats|5` and `Price|Free`, and not parts of a word.
_APART = re.compile(r"(?:[a-z]{2}\|[\dA-Z$€£]|\d\|[A-Z][a-z]|:\|\w)")
_LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#]{1,20})")


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_text(path, limits.TEXT_BYTES) as stream:
        return sections_of(stream.read(), path, warn)


def sections_of(
    html: str, path: Path, warn: Callable[[str], None], title: str = ""
) -> Iterator[Section]:
    with parsing("HTML"):
        tree = LexborHTMLParser(html)
        # Inner ones first: removing a node frees all that it holds.
        for node in reversed(tree.css(f"{_UNSEEN}, {_STRUCK}")):
            node.decompose()
        report_unread(Counter({kind: len(tree.css(it)) for it, kind in _UNREAD.items()}), warn)
        named = next((it for it in tree.css("title") if it.parent and it.parent.tag != "svg"), None)
        title = title or (_one_line(named.text()) if named else "")
        parts = _Text().parts(tree.body) if tree.body else []
    levels = [part.level for part in parts if part.level]
    if not title and levels[:1] == [1] and levels.count(1) == 1:
        title = next(part.heading for part in parts if part.level)
    return outlined(parts, title or plain_name(path).stem)


class _Text:
    """The text of a tree, written piece by piece."""

    def __init__(self, inline: bool = False) -> None:
        self._inline = inline
        self._parts = [Part(0, "", "")]
        self._blocks: list[str] = []
        self._pieces: list[str] = []
        self._marker = ""

    def parts(self, root: Any) -> list[Part]:
        # A stack, because unclosed tags can nest a page deeper than Python may recurse.
        stack = _children(root)
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                self._pieces.append(node)
            elif isinstance(node, tuple):
                self._marker = node[0]
            elif node.is_text_node:
                self._write(flowed(node.text()))
            elif node.is_element_node:
                stack += self._open(node)
        self._end_part()
        return self._parts

    def _open(self, node: Any) -> list[Any]:
        """Write what the element itself shows, and return what is left to do, last first."""
        tag = node.tag
        if tag in _LEVELS and not self._inline:
            if heading := _inline(node):
                self._end_part()
                self._parts.append(Part(_LEVELS[tag], heading, ""))
        elif tag == "pre" and not self._inline:
            self._end_block()
            self._blocks.append(_code(node))
        elif tag == "table" and _holds_data(node):
            self._pieces.append(f"\n\n{_table(node)}\n\n")
        elif tag in ("sup", "sub"):
            before, mark = "".join(self._pieces[-3:]), _inline(node)
            is_note = bool(node.css_first("a[href]") or node.parent.tag == "a")
            self._write(
                superscript(before, mark, is_note) if tag == "sup" else subscript(before, mark)
            )
        elif tag == "a" and "footnote-ref" in (node.attributes.get("class") or ""):
            self._write(superscript("", _inline(node), is_note=True))
        elif tag in _SHOWN:
            self._write(_SHOWN[tag](node))
        else:
            if tag in _BOXES and _stands_apart(node):
                self._pieces.append(" ")
            is_block = tag in _PARAGRAPHS or tag in _LEVELS or tag == "pre"
            gap = "\n\n" if is_block else "\n" if tag in _LINES else ""
            self._pieces += filter(None, [gap])
            return [*(["\n\n"] if is_block else []), *_children(node)]
        return []

    def _write(self, text: str) -> None:
        # An item's number waits for its first words, which may open a paragraph of their own.
        if self._marker and text.strip():
            text, self._marker = f"{self._marker} {text}", ""
        self._pieces.append(text)

    def _end_block(self) -> None:
        lines = "\n".join(map(_one_line, "".join([*self._pieces, self._marker]).split("\n")))
        self._blocks.append(re.sub(r"\n{3,}", "\n\n", lines).strip())
        self._pieces, self._marker = [], ""

    def _end_part(self) -> None:
        self._end_block()
        self._parts[-1].text, self._blocks = "\n\n".join(filter(None, self._blocks)), []


def _children(node: Any) -> list[Any]:
    """Last first. Each item of a list stands between its marker and an empty one."""
    children = list(node.iter(include_text=True))
    if node.tag not in ("ol", "ul"):
        return children[::-1]
    step = -1 if "reversed" in node.attributes else 1
    number = _number(node, "start", sum(it.tag == "li" for it in children) if step < 0 else 1)
    marked = []
    for child in children:
        if child.tag == "li":
            number = _number(child, "value", number)
            label = numeral(number, node.attributes.get("type") or "1")
            marked += [(f"{label}." if node.tag == "ol" else "-",), child, ("",)]
            number += step
        elif not child.is_text_node or child.text().strip():
            marked.append(child)
    return marked[::-1]


def _stands_apart(node: Any) -> bool:
    before = node.prev
    if not before or before.tag not in _BOXES:
        return False
    return bool(_APART.search(f"{before.text()[-2:]}|{node.text()[:2]}"))


def _code(node: Any) -> str:
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    classes = " ".join(it.attributes.get("class") or "" for it in node.css("pre, code")[:2])
    return fenced(node.text(), "".join(_LANGUAGE.findall(classes)[:1]))


def _holds_data(table: Any) -> bool:
    """Other tables lay out a page, or number the lines of a listing."""
    if len(table.css("table, h1, h2, h3, h4, h5, h6")) > 1:
        return False
    return bool(table.css_first("th") or not table.css_first("pre"))


def _table(table: Any) -> str:
    rows = [[_cell(it) for it in row.iter() if it.tag in ("td", "th")] for row in table.css("tr")]
    return "\n".join([*map(_inline, table.css("caption")), *table_lines(rows)])


def _cell(node: Any) -> Cell:
    text = _inline(node)
    bold = _one_line("".join(part.text() for part in node.css("strong, b")))
    is_header = node.tag == "th" or node.parent.parent.tag == "thead"
    # A span of no rows means all that are left.
    rows = _number(node, "rowspan", 1) or limits.PASSAGES
    return Cell(text, is_header, bold == text, _number(node, "colspan", 1), max(rows, 1))


def _field(node: Any) -> str:
    kind, value = (node.attributes.get("type") or "").lower(), node.attributes.get("value") or ""
    if kind in ("checkbox", "radio"):
        return " [x] " if "checked" in node.attributes else " [ ] "
    return "" if kind in ("hidden", "password") else f" {_one_line(value)} "


def _choices(node: Any) -> str:
    options = node.css("option[selected]") or node.css("option")
    return f" {' / '.join(_one_line(option.text()) for option in options)} "


def _picture(node: Any) -> str:
    names = (node.attributes.get(name) for name in ("alt", "aria-label", "title"))
    words = next(filter(None, names), " ".join(it.text() for it in node.css("title, text")))
    return f" {_one_line(words)} "


_SHOWN: dict[str, Callable[[Any], str]] = {
    "img": _picture,
    "svg": _picture,
    "input": _field,
    "select": _choices,
    "textarea": lambda node: f" {flowed(node.text())} ",
    "math": mathml_text,
    "title": lambda node: "",
    "iframe": lambda node: "",
}


def _number(node: Any, attribute: str, default: int) -> int:
    found = re.match(r"\s*-?[0-9]{1,9}", node.attributes.get(attribute) or "")
    return int(found[0]) if found else default


def _inline(node: Any) -> str:
    return _one_line(_Text(inline=True).parts(node)[0].text)


def _one_line(text: str) -> str:
    return " ".join(text.split())
