"""A passage's text as HTML: what the query matched is highlighted, and code is shown as code."""

import re
from functools import lru_cache

import regex
from markupsafe import Markup, escape

from skillrag.corpus.subwords import query_subwords, subwords
from skillrag.corpus.terms import terms, words

# The token budget may have cut off the closing fence.
CODE_BLOCK = re.compile(r"(?ms)^ {0,3}(`{3,})[^`\n]*\n(.*?)(?:^ {0,3}\1`*[ \t]*$|\Z)")
_HAN = regex.compile(r"\p{Han}")


@lru_cache(maxsize=1024)  # A streamed run draws the same passages in every frame.
def marked(text: str, query: str) -> Markup:
    """The text with the words that the query matched highlighted."""
    # A clause of Chinese is one word here, and nearly every one shares a character with a query.
    parts = [part for part in query_subwords(query, ()) if not _HAN.match(part)]
    wanted, pieces, end = {*terms(query), *parts}, [], 0
    for word in words(text) if wanted else ():
        if wanted.intersection(terms(word.group()) + subwords(word.group())):
            pieces += [escape(text[end : word.start()]), Markup("<mark>%s</mark>") % word.group()]
            end = word.end()
    return Markup().join([*pieces, text[end:]])


def with_code(text: str, query: str) -> Markup:
    """As `marked`, with fenced code set apart."""
    pieces, end = [], 0
    for block in CODE_BLOCK.finditer(text):
        code = Markup('<code class="sr-code">%s</code>') % marked(block[2].rstrip(), query)
        pieces += [marked(text[end : block.start()].strip("\n"), query), code]
        end = block.end()
    pieces.append(marked(text[end:].strip("\n"), query))
    return Markup('<span class="sr-lines">%s</span>') % Markup().join(pieces)
