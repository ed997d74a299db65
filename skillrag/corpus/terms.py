"""The one tokeniser, for passages and queries alike."""

import unicodedata
from functools import lru_cache
from operator import add
from threading import Lock

import regex
import Stemmer

_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_PART = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_CJK}]]+"
# Parts joined by a hyphen or an underscore, digits joined by a point or a comma, then C++ or C#.
_WORD = regex.compile(
    rf"[{_CJK}]+|{_PART}(?:(?:[-_]|(?<=\d)[.,](?=\d)){_PART})*(?:(?<=\p{{L}})(?:\+\+|#))?",
    regex.VERSION1,
)
_IS_CJK = regex.compile(rf"[{_CJK}]")
_ACCENT = regex.compile("[\u0300-\u036f]")
_CLITIC = regex.compile(r"(?<=\w)['’](?:s|ll|ve|re|d|m|t)\b")
_THOUSANDS = regex.compile(r",(?=\d{3}(?!\d))")
# Three characters or more, with a letter before a digit, or else a long run of digits. Years,
# decades, ordinals and quantities such as 100m are none of these.
_CODE = regex.compile(
    r"(?=.{3})(?:[\w-]*\p{L}[-_]?\d|\d{5}|\d{4}(?!s\b|th\b)\p{L}|\d{3,}-\d+-\d)[\w-]*"
)
_QUALIFIER = regex.compile(r"\s*\([^()]*\)$")
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}

# "no" and "not" are missing on purpose: they turn a policy into its opposite.
STOP_WORDS = frozenset(
    """a an and are as at be been but by can could did do does for from had has have he her his how
    i if in into is it its me my of on or our she so that the their them then there these they this
    to was we were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)

# Its own cache, sized by the last argument, costs more than it saves behind ours.
_stemmer = Stemmer.Stemmer("english", 0)
_stemming = Lock()


def terms(text: str) -> list[str]:
    """English stems, whole codes and numbers, and character pairs for Chinese and Japanese."""
    if text.isascii() and text.isalpha():
        # Indexing asks about millions of single words.
        word = text.lower()
        with _stemming:
            return [] if word in STOP_WORDS else [_stemmer.stemWord(word)]
    return [term for word in _WORD.findall(_folded(text)) for term in _terms_of(word)]


def title_parts(title: str) -> list[tuple[str, ...]]:
    """The terms of a document's title, and of each heading under it."""
    # Text says "Grey Harvest" where the title is "Grey Harvest (1954 film)".
    parts = (tuple(terms(_QUALIFIER.sub("", part))) for part in title.split(" > "))
    return list(dict.fromkeys(filter(None, parts)))


def words(text: str) -> list[regex.Match[str]]:
    """The text's words as written, with their places."""
    return list(_WORD.finditer(text))


def names(text: str) -> list[str]:
    """Words that look like names, codes or numbers. A sentence's first capital proves nothing."""
    found = []
    for match in words(text):
        word, before = match.group(), text[: match.start()].rstrip()
        opens_sentence = not before or before[-1] in ".?!:"
        marked = any(c.isdigit() or c.isupper() for c in word[1:]) or word[0].isdigit()
        if terms(word) and (marked or (word[0].isupper() and not opens_sentence)):
            found.append(word)
    return list(dict.fromkeys(found))


def with_names(query: str, source: str) -> str:
    """The query, led by those of the source's names that it lacks."""
    held = set(terms(query))
    lost = [name for name in names(source) if not held.issuperset(terms(name))]
    return " ".join([*lost, query.strip()])


def codes(text: str) -> list[str]:
    """The terms of words such as SQ7742X, KB-310 or 4402117, but not of 1990s, 21st or 3.5."""
    found = [word for word in _WORD.findall(_folded(text)) if _CODE.fullmatch(word)]
    return list(dict.fromkeys(_terms_of(word)[0] for word in found))


def _folded(text: str) -> str:
    if not text.isascii():
        bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare).casefold()
        # Several times quicker than `translate`.
        for letter, plain in _STROKED.items():
            text = text.replace(letter, plain)
    return str(_CLITIC.sub("", text.lower()))


@lru_cache(maxsize=200_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if _IS_CJK.match(word):
        return tuple(map(add, word, word[1:])) or (word,)
    parts = _THOUSANDS.sub("", word).replace("_", "-").split("-")
    with _stemming:
        stems = [
            _stemmer.stemWord(part) if part.isalpha() else part
            for part in parts
            if part not in STOP_WORDS
        ]
    # KB-310 is found by KB310 and by KB 310.
    is_code = len(parts) > 1 and any(character.isdigit() for character in word)
    return ("".join(parts), *stems) if is_code else tuple(stems)
