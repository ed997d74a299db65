"""What the trained model sees of a pair: shares and counts, never the words themselves."""

import math
from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from skillrag.grading.pair import Pair
from skillrag.grading.tokens import Reading, Token

_ASKS = {
    "who": regex.compile(r"\bwho(?:m|se)?\b", regex.IGNORECASE),
    "where": regex.compile(r"\bwhere\b", regex.IGNORECASE),
    "number": regex.compile(
        r"\b(?:how (?:many|much|long|old|often|far|wide|big)|(?:what|which) year)\b|多少|多久|几",
        regex.IGNORECASE,
    ),
}


def overlap(pair: Pair) -> float:
    """A rough closeness, for choosing among references."""
    return _share(pair.answer, pair.wanted) + 0.5 * _share(pair.reference, pair.offered)


def sentence_features(pair: Pair) -> dict[str, float]:
    """For a reference that is a sentence."""
    answer, reference = pair.answer, pair.reference
    wanted, offered = pair.wanted, pair.offered
    marked = [token for token in wanted if token.exact or token.name]
    shared = _weight(wanted) - _weight(pair.missing)
    ours, theirs = ([token.key for token in each.tokens] for each in (reference, answer))
    likeness = SequenceMatcher(None, ours, theirs, autojunk=False).ratio()
    point = [token for token in _opening(wanted) if token.weight >= 1] or wanted
    return {
        "recall": weighted_share(answer, wanted),
        "precision": weighted_share(reference, offered),
        "opening recall": weighted_share(answer, point),
        "opening precision": weighted_share(reference, _opening(offered)),
        "opening missed": not any(map(answer.holds, point)),
        "point held": answer.holds(point[-1]),
        "shared": math.log1p(max(shared, 0)),
        "adds nothing": shared >= 1 and _weight(pair.extra) < 1,
        "value held": bool(marked) and answer.holds(marked[0]),
        "value missed": bool(marked) and not answer.holds(marked[0]),
        "other name": any(it.exact or it.name for it in pair.missing)
        and any(it.exact or it.name for it in pair.extra),
        "copy with a change": likeness >= 0.7 and _weight(pair.missing) >= 1,
        "negation differs": _denies(answer) != _denies(reference),
    }


def phrase_features(pair: Pair, pairs: Sequence[Pair]) -> dict[str, float]:
    """For a short reference: `pair` is the closest of `pairs`."""
    answer, reference, wanted = pair.answer, pair.reference, pair.wanted
    words = [token for token in wanted if token.kind == "word"]
    numbers = [token.quantity for token in wanted if token.quantity]
    years = [token for token in wanted if token.quantity and token.quantity.is_year]
    known = [token for token in pair.offered if any(it.reference.holds(token) for it in pairs)]
    spelling = [_closest_spelling(token, answer) for token in words]
    return {
        "recall": _share(answer, reference.content),
        "precision": _share(reference, pair.offered),
        "precision over references": len(known) / max(len(pair.offered), 1),
        "shared": math.log1p(len(wanted) - len(pair.missing)),
        "missing": math.log1p(len(pair.missing)),
        "extra": math.log1p(len(pair.extra)),
        "adds nothing": bool(pair.offered) and not pair.extra,
        "only repeats": not pair.offered,
        "references": math.log(len(pairs)),
        "first held": answer.holds(wanted[0]),
        "last held": answer.holds(wanted[-1]),
        "first part held": _share(answer, _first_part(wanted)) == 1,
        "names": sum(token.text[:1].isupper() for token in wanted) / len(wanted),
        "names missing": math.log1p(sum(token.text[:1].isupper() for token in pair.missing)),
        "spelling": sum(spelling) / len(spelling) if spelling else 0.0,
        "letters": max(_letters_held(it) for it in pairs),
        "initials": any(_abbreviates(it.answer, it.reference) for it in pairs),
        "has number": bool(numbers),
        "number held": any(answer.holds(token) for token in wanted if token.quantity),
        "number missing": any(token.quantity for token in pair.missing),
        "year held": any(map(answer.holds, years)),
        **{f"asks {it}": bool(asks.search(pair.question.text)) for it, asks in _ASKS.items()},
    }


def _share(reading: Reading, tokens: list[Token]) -> float:
    return sum(map(reading.holds, tokens)) / len(tokens) if tokens else 0.0


def _weight(tokens: list[Token]) -> float:
    return sum(token.weight for token in tokens)


def weighted_share(reading: Reading, tokens: list[Token]) -> float:
    return 1 - _weight(reading.lacking(tokens)) / _weight(tokens) if tokens else 0.0


def _opening(tokens: list[Token]) -> list[Token]:
    """Up to the end of the first clause that says something."""
    first = next((token.clause for token in tokens if token.weight >= 1), math.inf)
    return [token for token in tokens if token.clause <= first]


def _denies(reading: Reading) -> bool:
    return any(token.negated for token in _opening(reading.content))


def _first_part(tokens: list[Token]) -> list[Token]:
    """Up to the first comma or "and": Graz, of "Graz, Austria" or of "Graz and Linz"."""
    end = next(
        (n for n, it in enumerate(tokens) if n and (it.joiner or it.clause != tokens[0].clause)),
        None,
    )
    return tokens[:end]


def _closest_spelling(token: Token, answer: Reading) -> float:
    if answer.holds(token):
        return 1.0
    alike = {it.key for it in answer.content if it.key[:1] == token.key[:1]}
    return max((SequenceMatcher(None, token.key, key).ratio() for key in alike), default=0.0)


def _letters_held(pair: Pair) -> float:
    """The share of the reference's runs of three letters, so that spaces do not count."""
    wanted = "".join(token.text for token in pair.wanted).lower()
    offered = "".join(token.text for token in pair.offered).lower()
    runs = [wanted[n : n + 3] for n in range(len(wanted) - 2)]
    return sum(run in offered for run in runs) / max(len(runs), 4)


def _abbreviates(one: Reading, other: Reading) -> bool:
    for short, long in ((one, other), (other, one)):
        initials = "".join(token.text[0] for token in long.content)
        if any(
            it.text.isupper() and len(it.text) > 1 and it.text in initials for it in short.content
        ):
            return True
    return False
