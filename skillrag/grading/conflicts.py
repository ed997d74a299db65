"""Where an answer says something else than the reference: each rule gives its reason, or None."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import chain, product

import regex

from skillrag.grading.pair import Pair
from skillrag.grading.tokens import Reading, Token

# These are numbers only now and then: "the first one".
_LOOSE_NUMBERS = ("one", "first", "second", "一")
_NAME = regex.compile(r"\p{Lu}|\p{Han}")
_SHOWN = 60


def conflict(pair: Pair) -> str | None:
    rules = (
        other_value,
        _other_operator,
        _other_bound,
        _opposite,
        _swapped,
        _other_name,
        _missing_code,
        _missing_number,
    )
    return next(filter(None, (rule(pair) for rule in rules)), None)


def contradiction(
    ours: Reading, tokens: list[Token], theirs: Reading
) -> tuple[Token, Token] | None:
    """One of the tokens, and its negation or its opposite in the other text."""
    for token in tokens:
        own, others = _same_meaning(ours, token), _same_meaning(theirs, token)
        signs = {sign for each in own for sign in each.signs}
        if others and not any(signs & other.signs for other in others):
            return token, others[0]
    return None


def exchanges(pair: Pair) -> list[tuple[Token, Token]]:
    """In an answer as short as the reference, each word that stands in the place of another."""
    if len(pair.answer.content) > len(pair.reference.content) + 1:
        return []
    return [
        (ours, theirs)
        for old, new in pair.replacements
        for ours, theirs in product(old, new)
        if ours in pair.missing and theirs in pair.extra and not _alike(ours, theirs)
    ]


def _same_meaning(reading: Reading, token: Token) -> list[Token]:
    related = (reading.content[place] for place in reading.related(token))
    return [it for it in related if token.matches(it) or "" != it.meaning == token.meaning]


def _instead(theirs: Token, ours: Token) -> str:
    return f"It says “{_shown(theirs)}” where the reference says “{_shown(ours)}”."


def _shown(token: Token) -> str:
    text = token.text if len(token.text) <= _SHOWN else f"{token.text[:_SHOWN]}…"
    return f"not {text}" if token.negated else text


def other_value(pair: Pair) -> str | None:
    """A number, a month or a piece of code is missing, and another of its kind is there."""
    for ours, theirs in product((it for it in pair.missing if it.exact), pair.extra):
        if ours.kind != theirs.kind:
            continue
        in_its_place = any(ours in old and theirs in new for old, new in pair.replacements)
        if (in_its_place and pair.is_sentence) or _are_rivals(pair, ours, theirs):
            return _instead(theirs, ours)
    return None


def _are_rivals(pair: Pair, ours: Token, theirs: Token) -> bool:
    # A sentence has side remarks. With its first value there, another value is one too.
    if pair.is_sentence and pair.answer.holds(next(it for it in pair.wanted if it.exact)):
        return False
    if not (ours.quantity and theirs.quantity):
        return True
    if ours.text.lower() in _LOOSE_NUMBERS or theirs.text.lower() in _LOOSE_NUMBERS:
        return False
    if "decade" in (ours.quantity.measure, theirs.quantity.measure):
        return ours.quantity.value // 10 != theirs.quantity.value // 10
    # A date may leave out its day along with its month.
    if not ours.quantity.is_year and any(it.kind == "month" for it in pair.missing):
        return False
    only = (
        sum(bool(it.quantity) for it in pair.offered + pair.wanted) == 2 and len(pair.offered) < 4
    )
    return only or ours.quantity.is_year == theirs.quantity.is_year


def _other_operator(pair: Pair) -> str | None:
    ours, theirs = (
        Counter(token.key for token in reading.tokens if token.kind == "operator")
        for reading in (pair.reference, pair.answer)
    )
    lost, gained = list(ours - theirs), list(theirs - ours)
    if lost and gained:
        return f"It says “{gained[0]}” where the reference says “{lost[0]}”."
    return None


def _other_bound(pair: Pair) -> str | None:
    for ours in pair.wanted:
        same = [pair.answer.content[place] for place in pair.answer.places(ours)]
        if same and all(len({_bound(ours), _bound(theirs)} - {""}) == 2 for theirs in same):
            return _instead(same[0], ours)
    return None


def _bound(token: Token) -> str:
    return token.quantity.bound if token.quantity and token.negated is False else ""


def _opposite(pair: Pair) -> str | None:
    found = contradiction(pair.reference, pair.reference.content, pair.answer)
    if not found:
        return None
    ours, theirs = found
    # A later remark may be about something else: "It keeps 128. None removes the limit."
    remark = [it for it in pair.answer.content if it.clause == theirs.clause and it != theirs]
    aside = theirs.clause != pair.answer.content[0].clause and remark
    if aside and not any(pair.reference.holds(it) or pair.question.holds(it) for it in remark):
        return None
    return _instead(theirs, ours)


def _other_name(pair: Pair) -> str | None:
    """Tom Lind for Oda Lind: a part of the name is shared, and another part is replaced."""
    if pair.is_sentence:
        return None
    for ours, theirs in exchanges(pair):
        if all(len(token.text) == 1 and token.name for token in (ours, theirs)):
            return _instead(theirs, ours)
    lacking = [token for token in pair.missing if _NAME.match(token.text)]
    names = [
        name
        for name in _names(pair.answer)
        if any(it in pair.offered and it not in pair.extra for it in name)
    ]
    added = [[token for token in name if token in pair.extra] for name in names]
    if not (lacking and added and all(added)):
        return None
    if any(_alike(ours, theirs) for ours, theirs in product(lacking, chain(*added))):
        return None
    return _instead(added[0][0], lacking[0])


def _names(reading: Reading) -> list[list[Token]]:
    """Runs of words with a capital, which "of" may join."""
    names: list[list[Token]] = [[]]
    for token in reading.tokens:
        in_name = _NAME.match(token.text) and not token.minor and token.kind == "word"
        if names[-1] and (
            token.clause != names[-1][-1].clause or not (in_name or token.key == "of")
        ):
            names.append([])
        if in_name:
            names[-1].append(token)
    return names


def _alike(one: Token, other: Token) -> bool:
    """An initial, a short form or another spelling."""
    if min(len(one.key), len(other.key)) == 1 and one.key.isascii():
        return one.key[0] == other.key[0]
    return one.key[:3] == other.key[:3] or SequenceMatcher(None, one.key, other.key).ratio() > 0.55


def _missing_number(pair: Pair) -> str | None:
    """The reference is an amount, and the answer gives none."""
    first = pair.wanted[0]
    is_amount = first.quantity and first.quantity.measure and not pair.is_sentence
    # One hour may be "an hour".
    is_one = first.quantity and first.quantity.value == 1
    if is_amount and not is_one and not any(token.quantity for token in pair.answer.content):
        return f"It lacks the reference's “{first.text}”."
    return None


def _missing_code(pair: Pair) -> str | None:
    """A command is not the same without its flag."""
    code = [it for it in pair.wanted if it.kind in ("flag", "path", "literal")]
    lacking = pair.answer.lacking(code)
    if lacking and (lacking == code or not pair.is_sentence):
        return f"It lacks the reference's “{lacking[0].text}”."
    return None


def _swapped(pair: Pair) -> str | None:
    """The same words with two of them exchanged, which are not items of a list."""
    ours, theirs = pair.reference.outline, pair.answer.outline
    if len(ours) != len(theirs):
        return None
    moved = [n for n, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a.key != b.key]
    if len(moved) != 2:
        return None
    first, second = moved
    exchanged = (ours[first].key, ours[second].key) == (theirs[second].key, theirs[first].key)
    listed = all(token.joiner for token in ours[first + 1 : second + 1])
    in_code = ours[first].exact and ours[first].kind == ours[second].kind
    in_date = any(token.kind == "month" for token in ours[first:second])
    order_is_free = listed or in_date or second - first == 1
    if exchanged and not order_is_free and (pair.is_sentence or in_code):
        return f"It has “{ours[first].text}” and “{ours[second].text}” the other way round."
    return None
