"""What in a sentence can be an answer. A small model asks better for one that is given to it."""

from collections.abc import Iterator

import regex

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import STOP_WORDS, terms

_IDENTIFIER = regex.compile(
    r"(?<![\w./:\"<@-])(?:--[a-z][\w-]*|/[\w./-]*\w|[A-Za-z_][\w.]*\(\)|[A-Za-z]\w*(?:[._]\w\w+)+"
    r"|[A-Z]?[a-z]+(?:[A-Z][a-z]+)+|[A-Z]{2,}[A-Z][a-z]\w+|[A-Z]\w*(?:-[A-Z]\w+)+)"
    r"(?![\w(\[=/’'-]|\.\w| =)"
    r"|(?<=\bthe )(?!first|second|same|only|last)[a-z]+(?= (?:parameter|argument|keyword|attribute"
    r"|property|option|flag|module)\b)"
)
_INTRODUCES = regex.compile(r"(?i)\b(?:use|using|with|call|via|pass|set|provides)(?: an?| the)? $")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
# After a name, a number is part of the name. In brackets it is a footnote.
_QUANTITY = regex.compile(
    rf"(?:\b\d\d? )?{_MONTH} (?:\d\d?, )?\d{{4}}\b|(?<=\b\p{{Ll}}+ )[$£€]?\d(?:[\d,.:]*\d)?"
    r"(?:%| percent| pence| [a-z]{3,}s\b| [kKMGT]i?B)?(?![\w/-]|\.\w)"
)
_CAPITALISED = r"\p{Lu}[\p{L}-]*"
# A whole name. One that stands before another noun only describes it.
_NAME = regex.compile(
    rf"(?<=\b\p{{Ll}}+ ){_CAPITALISED}(?: (?:of |the )?{_CAPITALISED})*+(?<=\p{{Ll}})"
    r"(?=[,.](?: |$)| \L<stop>\b)",
    stop=STOP_WORDS,
)
# One of a list is not the only right answer.
_LIST_BEFORE = regex.compile(r"(?:\b(?:and|or|such as)(?: an?| the)?|,) $")
_LIST_AFTER = regex.compile(r",? (?:and|or)\b")
# A name in more of the passages than this is their subject, and no news to anyone.
_COMMON_SHARE, _COMMON_COUNT = 0.03, 5


def answer_in(sentence: str, title: str, collection: Collection) -> str:
    """An identifier, a name or a quantity that the title does not give away, or else ""."""
    common = max(_COMMON_SHARE * len(collection.passages), _COMMON_COUNT)
    is_alone = len(_IDENTIFIER.findall(sentence)) == 1
    identifiers = [
        found
        for found, before in _candidates(_IDENTIFIER, sentence, title)
        if is_alone or _INTRODUCES.search(before)
    ]
    names = [
        found
        for found, _ in _candidates(_NAME, sentence, title)
        if min(map(collection.bm25.frequency, terms(found))) <= common
    ]
    quantities = [found for found, _ in _candidates(_QUANTITY, sentence, title)]
    # A sentence tends to end with its news.
    others = sorted(names + quantities, key=sentence.rfind, reverse=True)
    return next(iter(identifiers + others), "")


def _candidates(
    pattern: regex.Pattern[str], sentence: str, title: str
) -> Iterator[tuple[str, str]]:
    """Each with the text before it."""
    for found in pattern.finditer(sentence):
        before, after = sentence[: found.start()], sentence[found.end() :]
        is_new = set(terms(found[0])) - set(terms(f"{title} {before} {after}"))
        is_listed = _LIST_BEFORE.search(before) or _LIST_AFTER.match(after)
        if is_new and not is_listed and before.count("(") <= before.count(")"):
            yield found[0], before
