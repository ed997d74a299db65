"""What a search finds inside the words that `terms` keeps whole or drops.

Subwords are indexed beside the terms and change none of their scores. The loop and the trained
router read terms alone, and an index with subwords can still rank as one without them did.
"""

import re
import unicodedata
from collections.abc import Container, Iterator
from operator import add
from threading import Lock

import regex
import Stemmer

from skillrag.corpus.terms import STOP_WORDS, terms

TERMS_VERSION = 2
"""What a new index holds. Version 1 is terms alone, and 2 adds subwords."""
MARK = "~"
"""Opens a subword in an index. No term has it."""

# Spares most words the patterns below: it needs an inner capital, a version or another script.
_MAY_HOLD_ANY = re.compile(r"\w[A-Z]|\d\.\d|[^\0-\u058f\u2000-\u206f]")
_VERSION = re.compile(r"(?<![\d.])\d{1,9}(?:\.\d{1,9}){1,5}")
_LATIN = regex.compile(r"[\p{Latin}\d]+")
_NAME = re.compile(r"\b[A-Z][a-z]+[A-Z][a-z][A-Za-z]*\b", re.ASCII)
_CAMEL_PART = regex.compile(r"\p{Lu}{2,}s?(?!\p{Ll})|\p{Lu}?\p{Ll}+")
_HAN = regex.compile(r"\p{Han}+")
_ONLY_CHINESE = re.compile(r"[一-鿿，。、；：？！“”（）《》]+")
_KOREAN = re.compile(r"[가-힣]+")
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+")
_SYLLABLE = regex.compile(r"\X")
_POINTED = regex.compile(r"[\p{scx=Arabic}\p{Hebrew}&&[\p{L}\p{M}]]+", regex.VERSION1)
_POINT = regex.compile(r"[\p{M}ـ]")
_OTHER_SCRIPT = re.compile(r"[\u0590-\u19ff가-힣]")

_arabic = Stemmer.Stemmer("arabic", 0)
_stemming = Lock()


def subwords(text: str) -> list[str]:
    """Of a passage. None reaches across a space."""
    if not _MAY_HOLD_ANY.search(text):
        return []
    if _ONLY_CHINESE.fullmatch(text):
        return list(filter(str.isalpha, text))
    text = unicodedata.normalize("NFKC", text)
    return [*_of_any_text(text), *_version_prefixes(text)]


def query_subwords(query: str, known: Container[str]) -> list[str]:
    """A version is asked for whole, so that 2.4.1 does not find 2.4.2. So is a name such as
    McKenzie, if its term is `known`."""
    query = unicodedata.normalize("NFKC", query)
    query = _NAME.sub(
        lambda name: "" if any(it in known for it in terms(name[0])) else name[0], query
    )
    # In a whole question typed in capitals, WHO is no name.
    if query.isupper() and query.isascii() and len(query.split()) > 2:
        query = query.lower()
    return [*_of_any_text(query), *_VERSION.findall(query)]


def _of_any_text(text: str) -> list[str]:
    found = [part for word in _LATIN.findall(text) for part in _capitalised_parts(word)]
    if not text.isascii():
        found += "".join(_HAN.findall(text))
        if _OTHER_SCRIPT.search(text):
            found += _in_other_scripts(text)
    return found


def _capitalised_parts(word: str) -> list[str]:
    """`IT` and `WHO`, which lower case makes stop words, and the parts of `fetchInvoiceTotals`."""
    if word.isupper():
        return [word] if len(word) > 1 and word.lower() in STOP_WORDS else []
    parts = _CAMEL_PART.findall(word)
    return [term for part in parts for term in terms(part)] if len(parts) > 1 else []


def _version_prefixes(text: str) -> Iterator[str]:
    """`v2.4.1` gives 2.4 and 2.4.1. A bare number is a term already."""
    for match in _VERSION.finditer(text):
        numbers = match.group().split(".")
        yield from (".".join(numbers[:end]) for end in range(2, len(numbers)))
        if text[match.start() - 1 : match.start()].isalpha() or text[match.end() :][:1].isalpha():
            yield match.group()


def _in_other_scripts(text: str) -> Iterator[str]:
    for word in _KOREAN.findall(text):
        # Particles follow a word, which may be a single syllable.
        yield from (word[0], *_pairs(list(word)))
    for run in _UNSPACED.findall(text):
        yield from _pairs(_SYLLABLE.findall(run)) or [run]
    for word in _POINTED.findall(text):
        with _stemming:
            stem = _arabic.stemWord(_POINT.sub("", word))
        if stem:
            yield stem


def _pairs(syllables: list[str]) -> list[str]:
    return list(map(add, syllables, syllables[1:]))
