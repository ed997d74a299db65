"""Text without the line breaks and hyphens that only kept it inside a margin."""

import re
from collections.abc import Container
from functools import cache, cached_property
from itertools import groupby

from skillrag.ingest.code import CODE, fenced

# Chinese, Japanese and Thai put no space between words, so a line may end inside one.
_UNSPACED = r"[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_NO_ITEM = r"(?!\n|[-*•–] |\d+[.)] )"
_WRAP = re.compile(rf"\n(?<=[^\n]{{30}}[^\n.!?:。！？]\n){_NO_ITEM}")
_UNSPACED_WRAP = re.compile(rf"\n(?<=[^\n]{{14}}{_UNSPACED}\n)(?<![。！？：]\n)(?={_UNSPACED})")
# In "pre-\nand post-war" the hyphen ends its word.
_NEXT_PART = r"(?!(?:and|or|to|und|oder) )(?=\w)"
_HYPHEN = re.compile(rf"(?<![\w-])(\w[\w-]*)-\n{_NO_ITEM}{_NEXT_PART}(?=(\w+))")
_NO_GAP = re.compile(rf"\n(?:(?<={_UNSPACED}\n)[ \t]*(?={_UNSPACED})|(?<=\w-\n)[ \t]*{_NEXT_PART})")
_STATEMENT = re.compile(
    r"[{}]$|[)\]]:$|\w\([^()]*\);?$| = |^\s*(?:if|for|while|else|try)\b.{0,60}:$|"
    r"^\s*[\w.-]+:$|^\s*return\b[^.]*$|^\s*(?:\$|>>>) |^\s*[\w.-]+: \S+$"
)
_COLUMNS = re.compile(r"[^\s.?!:](?:   +|\t+)\S")


class Spelling:
    """Whether a hyphen at the end of a line is part of a word, by how a document spells it."""

    def __init__(self, document: str) -> None:
        self._document = document

    def joint(self, left: str, right: str) -> str:
        is_word = left.isalpha() and right.isalpha() and left[-1].islower() == right[0].islower()
        left, right = left.lower(), right.lower()
        if not is_word or f"{left}-{right}" in self._words:
            return "-"
        if left + right in self._words or left + right in _english():
            return ""
        return "-" if left in _english() and right in _english() else ""

    @cached_property
    def _words(self) -> set[str]:
        return {word[0].lower() for word in re.finditer(r"\w+(?:-\w+)*", self._document)}


def unwrapped(text: str, spelling: Spelling | None = None) -> str:
    """Paragraphs on one line each. Fenced code stays as it is."""
    spelling = spelling or Spelling(text)
    parts, start = [], 0
    for code in CODE.finditer(text) if "```" in text else ():
        parts += [_prose(text[start : code.start()], spelling), code[0]]
        start = code.end()
    return "\n\n".join(filter(None, [*parts, _prose(text[start:], spelling)]))


def with_code_fenced(text: str) -> str:
    """Plain text, with fences around the paragraphs whose layout carries their meaning."""
    if "```" in text or not any(gap in text for gap in ("\n ", "\t", "   ")):
        return text
    paragraphs = re.split(r"\n(?:[ \t]*\n)+", text)
    parts: list[str] = []
    for is_code, run in groupby(paragraphs, _is_laid_out):
        joined = "\n\n".join(run)
        parts.append(fenced(joined) if is_code else joined)
    return "\n\n".join(parts)


def flowed(text: str) -> str:
    """Markup's text, in which any run of white space is one space."""
    return re.sub(r"\s+", " ", _NO_GAP.sub("", text) if "\n" in text else text)


def _prose(text: str, spelling: Spelling) -> str:
    def mended(parts: re.Match[str]) -> str:
        return parts[1] + spelling.joint(parts[1], parts[2])

    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    text = _HYPHEN.sub(mended, text) if "-\n" in text else text
    text = _UNSPACED_WRAP.sub("", re.sub(r"\n{3,}", "\n\n", text))
    return _WRAP.sub(" ", text).strip()


def _is_laid_out(paragraph: str) -> bool:
    """Indented code, or columns lined up with spaces. Indentation alone may be a quotation."""
    lines = paragraph.strip("\n").split("\n")
    if len(lines) > 1 and all(map(_COLUMNS.search, lines)):
        return True
    is_indented = any(line.startswith((" ", "\t")) for line in lines)
    return is_indented and 2 * sum(map(bool, map(_STATEMENT.search, lines))) > len(lines)


@cache
def _english() -> Container[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker().word_frequency.dictionary)
