"""Markdown and MDX."""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import yaml
from markdown_it import MarkdownIt, rules_block
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from skillrag.ingest import limits
from skillrag.ingest.chunks import Section
from skillrag.ingest.documents.html import sections_of
from skillrag.ingest.documents.mdx import without_components
from skillrag.ingest.metadata import metadata_of
from skillrag.ingest.opening import open_text, suffix_of

_FRONT_MATTER = re.compile(
    r"(?s)\A\s*(---|\+\+\+)[ \t]*\n((?:#[^\n]*\n)*[\w-]+ ?[:=].*?)\n\1[ \t]*\n"
)
# CommonMark takes a footnote of one word for a link's address, and drops it.
_FOOTNOTE = re.compile(r"\[\^[^\]]+\]:")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)(\s[^<>]*)?/?>")
_PHRASE_TAGS = "a abbr b big cite code del em font i ins kbd mark q s samp small span strike strong"
_PHRASE_TAGS += " sub sup tt u var p div center ul ol li details summary pre"
_BLOCK_TAGS = "address article aside blockquote caption col colgroup dd dl dt figcaption figure"
_BLOCK_TAGS += " footer header h1 h2 h3 h4 h5 h6 hr picture section source table tbody td tfoot th"
_BLOCK_TAGS += " thead tr p div center ul ol li details summary br img input"
_RAW_TAGS = {"script", "style", "pre", "textarea", "iframe", "video", "svg", "math"}
_PHRASES, _BLOCKS = set(_PHRASE_TAGS.split()), set(_BLOCK_TAGS.split())


def read_sections(path: Path, warn: Callable[[str], None]) -> Iterator[Section]:
    with open_text(path, limits.TEXT_BYTES) as stream:
        text, fields = _front_matter(stream.read().replace("\0", ""), warn)
    title = fields.pop("title") if isinstance(fields.get("title"), str) else ""
    metadata, is_mdx = metadata_of(fields, warn), suffix_of(path) == ".mdx"
    html = markdown_html(without_components(text) if is_mdx else text, is_mdx)
    for section in sections_of(html, path, warn, title):
        yield replace(section, metadata=metadata) if metadata else section


def markdown_html(text: str, is_mdx: bool = False) -> str:
    # Markdown cannot say that a picture is only decoration, as an empty `alt` does in HTML.
    return str(_parser(is_mdx).render(text)).replace(' alt="" />', " />")


def _front_matter(text: str, warn: Callable[[str], None]) -> tuple[str, dict[str, Any]]:
    if not (front := _FRONT_MATTER.match(text)):
        return text, {}
    try:
        fields = _yaml(front[2]) if front[1] == "---" else tomllib.loads(front[2])
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        fields = None
    if isinstance(fields, dict):
        return text[front.end() :], fields
    warn("its front matter is not valid, so it was read as text.")
    title = re.findall(r"(?m)^title:[ \t]*[\"']?(.*?)[\"']?[ \t]*$", front[2])
    return f"{front[2]}\n\n{text[front.end() :]}", {"title": "".join(title[:1])}


def _yaml(text: str) -> Any:
    # Aliases of aliases grow to millions of values in a few lines.
    if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > 10:
        return None
    # The base loader keeps `2.10` and `no` as they are written.
    return yaml.load(text, yaml.BaseLoader)


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.use(admon_plugin).use(
        dollarmath_plugin, allow_space=False, allow_digits=False, allow_blank_lines=False
    )
    for rule in ("math_inline", "math_block", "math_block_label"):
        parser.add_render_rule(rule, _math)
    parser.add_render_rule("html_block", lambda _, tokens, at, *rest: _block(tokens[at].content))
    parser.add_render_rule("html_inline", _inline_tag)
    parser.block.ruler.at(
        "html_block", _opens_html, {"alt": ["paragraph", "reference", "blockquote"]}
    )
    parser.block.ruler.at("reference", _opens_reference)
    # MDX indents what a component holds, and has no indented code.
    return parser.disable("code") if is_mdx else parser


def _math(renderer: Any, tokens: Any, at: int, *rest: Any) -> str:
    source = escape(tokens[at].content.strip())
    return f"<p>$${source}$$</p>" if tokens[at].block else f"${source}$"


def _opens_reference(state: Any, line: int, end: int, silent: bool) -> bool:
    is_note = _FOOTNOTE.match(state.src, state.bMarks[line] + state.tShift[line])
    return not is_note and rules_block.reference(state, line, end, silent)


def _opens_html(state: Any, line: int, end: int, silent: bool) -> bool:
    """A line that opens with a placeholder, or with a tag that never closes, is prose."""
    start = state.bMarks[line] + state.tShift[line]
    if not (opening := re.match(r"<(?:(!--)|/?([A-Za-z][\w-]*))", state.src[start : start + 40])):
        return False
    name = (opening[2] or "").lower()
    if opening[1] or name in _RAW_TAGS:
        is_html = state.src.find("-->" if opening[1] else f"</{opening[2]}>", start) > 0
    else:
        is_html = name in _BLOCKS
    return is_html and rules_block.html_block(state, line, end, silent)


def _block(html: str) -> str:
    """Placeholders in a block of HTML, such as `<name>` in a table's cell, stay text."""

    def kept(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        is_html = name in _BLOCKS | _PHRASES or name in closed or tag[0].endswith("/>")
        return tag[0] if is_html else escape(tag[0])

    closed = set(re.findall(r"</([\w-]+)>", html.lower()))
    return _TAG.sub(kept, html)


def _inline_tag(renderer: Any, tokens: Any, at: int, *rest: Any) -> str:
    """In prose a tag is markup only if it formats words. Any other is written about."""
    source = str(tokens[at].content)
    if not (tag := _TAG.fullmatch(source)):
        return source if source.startswith("<!--") else escape(source)
    name = tag[2].lower()
    others = (
        it.content.lower() for it in tokens[max(at - 200, 0) : at + 200] if it.type == "html_inline"
    )
    is_paired = bool(tag[1]) or f"</{name}>" in others
    is_empty = name in ("br", "wbr") or (name in ("img", "a") and bool(tag[3]))
    return source if is_empty or (name in _PHRASES and is_paired) else escape(source)
