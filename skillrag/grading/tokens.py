"""A text as the judge reads it: words, quantities, months and code, each with its negation."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import regex

from skillrag.grading.lexicon import (
    CLAUSE_OPENERS,
    FUNCTION_WORDS,
    LIST_JOINERS,
    NEGATIONS,
    is_vague,
    sense,
    stem,
)
from skillrag.grading.quantities import QUANTITY, Bound, Quantity, quantity

Kind = Literal["word", "number", "month", "flag", "operator", "literal", "path", "identifier"]

_MONTHS = """January February March April May June July August September October November
    December""".split()  # noqa: SIM905
_MONTH_KEYS = {
    name: month[:3].lower() for month in _MONTHS for name in (month.lower(), month[:3].lower())
}
_MONTH_KEYS["sept"] = "sep"
_TYPOGRAPHY = str.maketrans("‘’“”–—−‐", "''\"\"----")
_ASCII = str.maketrans(
    dict(zip("øłđıæœß≤≥≠", "o l d i ae oe ss <= >= !=".split(), strict=True))  # noqa: SIM905
)
_REWRITES = [
    (regex.compile(pattern, regex.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\b(?:can't|cannot|won't)|n't\b", " not"),
        (r"(?<=\w)'(?:s|ll|ve|re|d|m)\b(?<!\d's)|\*\*(?=\p{L})|(?<=[\p{L}.])\*\*", ""),
        (r"\bnot only\b", ""),
        (r"\b(?:rather than|instead of)\b", ", not"),
        (r"\bless than or equal to\b", "<="),
        (r"\b(?:greater|more) than or equal to\b", ">="),
        (r"\bper cent\b", "percent"),
        (r"(?-i:(?<![\w.-])U\.?S(?:\.?A)?\b(?![$-]|\.\w))", "United States"),
        (r"(?-i:(?<![\w.-])U\.?K\b(?![$-]|\.\w))", "United Kingdom"),
        (r"\b(?:turn|switch)(?:s|ed)? on\b", "enabled"),
        (r"\b(?:turn|switch)(?:s|ed)? off\b", "disabled"),
        (r"(?<=[$€£][\d.]+) ?m\b", " million"),
        (r"(?<=[$€£][\d.]+) ?bn?\b", " billion"),
        (r"(?<=[$€£][\d.]+) ?k\b", " thousand"),
        (r"\b(\d\d)(\d\d)-((?:[2-9]\d|1[3-9]))\b(?!-)", r"\1\2-\1\3"),
        (r"(?<=\b\d\d?):00\b", ""),
    ]
]
# A list starts at 1, with a sentence or a second line. "1. FC Köln" is a name.
_FIRST_STEP = regex.compile(r"(?m)^ *1[.)] .+(?:[.:!] *$|\n)")
_STEP_NUMBER = regex.compile(r"(?m)^ *\d\d?[.)] +")
_NUMERIC_DATE = regex.compile(
    r"(?<!\d)(\d{4})[-年](0?[1-9]|1[0-2])(?:-(\d\d)(?!\d)|月(?:(\d\d?)日)?)"
)
_LETTER = r"[[\p{L}\p{M}\d_]--[\p{Han}\p{Hiragana}\p{Katakana}]]"
_TOKEN = regex.compile(
    rf"""(?P<flag>(?<![\w-])--?[a-zA-Z][a-zA-Z\d-]*)
    |(?P<path>(?<![\w/:<])[~.]?/[\w.-]+(?:/[\w.-]+)*(?<!\.))
    |(?<![\w"'])(?P<quote>['"`])(?P<literal>(?:\\\w|[^\w\s'"`]){{0,3}})(?<!``)(?P=quote)(?![\w`"'])
    |(?P<number>{QUANTITY})
    |(?P<operator>[=!]==?|[<>]=?|=|&&|\|\||(?<=\S\ )(?:[+*/%]|\*\*|//)(?=\ \S)|(?<=[\d)])[+*](?=\d))
    |(?P<word>[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}]|{_LETTER}+(?:\+\+|[+\#](?!\w))?)
    |(?P<stop>[,;:!?。、()\n]|\.(?!\w))""",
    regex.VERBOSE | regex.VERSION1,
)
# After a dot or an @, before an equals sign, or quoted alone.
_AS_CODE = regex.compile(r"""(?<=\p{Ll}{2}\.|(?<!\w)@)|\w+=(?!=)|(?<=["`]:?)[a-z]+:?["`]""")
_NUMERALS = {"I": 1, "V": 5, "X": 10}
_NO_INITIAL = regex.compile(r"(?<=\w ).(?!\. ?\p{Lu}|-)")
_IDENTIFIER = regex.compile(r"\w*(?:[^\W_]_\w|\p{Ll}{2}\p{Lu}\p{Ll}{2})(?<!^Mac\w+)")


class Token(NamedTuple):
    kind: Kind
    key: str
    """What all its spellings share."""
    text: str
    meaning: str = ""
    """What it shares with its synonyms and opposites."""
    opposite: bool = False
    quantity: Quantity | None = None
    minor: bool = False
    """A function word, which an answer need not repeat."""
    name: bool = False
    """It has a capital, and does not open a sentence."""
    negated: bool | None = False
    """None further on in a negated clause, where the negation may or may not reach it."""
    clause: int = 0
    joiner: str = ""
    """The comma, "and" or "or" before it."""

    def matches(self, other: "Token") -> bool:
        if self.quantity and other.quantity:
            return self.quantity.equals(other.quantity)
        if self.key == other.key:
            return True
        if self.meaning != other.meaning or not self.meaning or self.name or other.name:
            return False
        return self.opposite == other.opposite or bool(self.signs & other.signs)

    @property
    def signs(self) -> set[bool]:
        """Whether it may affirm its meaning, deny it, or either."""
        return {True, False} if self.negated is None else {self.negated == self.opposite}

    @property
    def weight(self) -> float:
        """How much it says."""
        return 2.0 if self.exact or self.name else 0.2 if is_vague(self.key) else 1.0

    @property
    def exact(self) -> bool:
        """A value or a piece of code, for which no other wording will do."""
        return self.kind != "word"


@dataclass(frozen=True)
class Reading:
    text: str
    tokens: tuple[Token, ...]

    @cached_property
    def content(self) -> list[Token]:
        """Without function words, unless there is nothing else, as in "The Who"."""
        return [token for token in self.tokens if not token.minor] or list(self.tokens)

    @property
    def outline(self) -> list[Token]:
        """The tokens whose order may matter: the content, and every operator."""
        return [token for token in self.tokens if not token.minor or token.kind == "operator"]

    def places(self, token: Token) -> list[int]:
        """Where in `content` this token is matched."""
        return [n for n in self.related(token) if token.matches(self.content[n])]

    def related(self, token: Token) -> list[int]:
        """Where its synonyms and opposites stand, or for a number, every number."""
        first, second = (self._index.get(name, []) for name in _index_names(token))
        return first if first == second or not second else sorted({*first, *second})

    def holds(self, token: Token) -> bool:
        return bool(self.places(token))

    def lacking(self, tokens: list[Token]) -> list[Token]:
        return [token for token in tokens if not self.holds(token)]

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for place, token in enumerate(self.content):
            for name in set(_index_names(token)) - {""}:
                index.setdefault(name, []).append(place)
        return index


def _index_names(token: Token) -> tuple[str, str]:
    return "#" if token.quantity else token.key, token.meaning


def plain(text: str) -> str:
    """One spelling for each quotation mark, dash and composed letter."""
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


@lru_cache(maxsize=4096)
def read(text: str) -> Reading:
    if not text.isascii():
        parts = unicodedata.normalize("NFD", plain(text).translate(_ASCII))
        text = plain(regex.sub("[\u0300-\u036f]", "", parts)).translate(_ASCII)
    if _FIRST_STEP.search(text):
        text = _STEP_NUMBER.sub("", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _NUMERIC_DATE.sub(
        lambda it: f" {it[3] or it[4] or ''} {_MONTHS[int(it[2]) - 1]} {it[1]} ", text
    )
    return Reading(text, tuple(_in_context(text)))


def _in_context(text: str) -> Iterator[Token]:
    clause, joiner, opening = 0, "", True
    negated: bool | None = False
    previous = Token("word", "", "")
    for found in _TOKEN.finditer(text):
        if mark := found["stop"]:
            clause, negated, opening = clause + 1, False, mark not in ",、()"
            joiner = "," if mark in ",、" else ""
            continue
        for token in _tokens(found, previous):
            word = token.text.lower()
            if word in CLAUSE_OPENERS:
                clause, negated = clause + 1, False
            if word in LIST_JOINERS:
                joiner, negated = word, negated and None
            if token.quantity and previous.kind == "operator" and previous.key[0] in "<>":
                bound: Bound = "at least" if previous.key[0] == ">" else "at most"
                token = token._replace(quantity=replace(token.quantity, bound=bound))
            name = token.text[:1].isupper() and not opening
            if name and word == "a":
                token = token._replace(minor=False)
            yield token._replace(name=name, negated=negated, clause=clause, joiner=joiner)
            # A capital in mid-sentence makes it part of a title, as in "Dr No".
            if word in NEGATIONS and not (name and word.title() == token.text):
                negated = True
            elif not token.minor:
                # In "does not need to be sorted", the negation is meant for "sorted".
                joiner, negated = "", negated if is_vague(token.key) else negated and None
            previous, opening = token, False


def _tokens(found: regex.Match[str], previous: Token) -> Iterator[Token]:
    text = found[0]
    if found["number"]:
        if between := found["between"]:
            previous = _word(between.strip())
            yield previous
        is_version = previous.text[:1].isupper() and not previous.minor
        amount = quantity(found, is_version or previous.key in ("version", "releas"))
        key = amount.version or f"{amount.value * amount.unit_size:.12g}"
        meaning = sense("first")[0] if text.lower() == "first" else ""
        yield Token("number", key, text, meaning, quantity=amount)
    elif text in _NUMERALS and _ends_a_name(found, previous):
        yield Token("number", str(_NUMERALS[text]), text, quantity=Quantity(_NUMERALS[text]))
    elif found["word"]:
        before = found.string[max(found.start() - 8, 0) : found.start()]
        after = found.string[found.end() : found.end() + 4]
        word = _word(text, text.lower() in _MONTH_KEYS and any(map(str.isdigit, before + after)))
        is_code = _AS_CODE.match(found.string, found.start())
        yield word._replace(kind="identifier", minor=False) if is_code else word
    elif found["operator"]:
        # A comparison with a number is kept as that number's bound.
        bounding = text[0] in "<>" and regex.match(r" ?-?\d", found.string, pos=found.end())
        yield Token("operator", text, text, minor=text == "=" or bool(bounding))
    elif found["quote"]:
        yield Token("literal", found["literal"] or "''", text)
    else:
        yield Token("flag" if found["flag"] else "path", text, text)


def _ends_a_name(found: regex.Match[str], previous: Token) -> bool:
    """The I of "World War I", but not that of "Can I" or "John I. Smith"."""
    after_name = previous.text[:1].isupper() and not previous.minor
    return after_name and bool(_NO_INITIAL.match(found.string, found.start()))


@lru_cache(maxsize=100_000)
def _word(text: str, beside_digit: bool = False) -> Token:
    word = text.casefold()
    # Alone, "May", "Jan" and "march" may be other words.
    if word in _MONTH_KEYS and (beside_digit or (text.istitle() and len(word) > 3)):
        return Token("month", _MONTH_KEYS[word], text)
    kind: Kind = "identifier" if _IDENTIFIER.match(text) else "word"
    meaning, opposite = sense(word)
    minor = (word in FUNCTION_WORDS or word in NEGATIONS) and text not in ("US", "IT", "WHO")
    return Token(kind, stem(word), text, meaning, opposite, minor=minor)
