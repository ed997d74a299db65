"""A faithful answer with one number, name or negation changed, by rule."""

import re
from collections.abc import Iterator
from random import Random

from skillrag.corpus.terms import names
from skillrag.study.logs.overlap import Overlap, claims
from skillrag.trace import Passage

KINDS = ("number", "name", "negation")
_NUMBER = re.compile(r"(?<![\w.,\[])\d+(?![\w\]]|[.,]\d)")
_VERB = re.compile(r"\b(?:is|are|was|were|can|will)( not)?(?= (?!no\b)[a-z])")
# After a word on the same line, since a sentence's first capital proves nothing.
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]+\b")
_COPIED = 0.8


def near_miss(question: str, passages: list[str], answer: str, seed: str) -> tuple[str, str] | None:
    """The kind of change and the changed answer.

    Only a sentence that the passages state nearly word for word is changed. The new name or number
    is another of the passages' own where they have one, so that word overlap cannot see the change.
    """
    random, source = Random(seed), " ".join(passages)
    overlap = Overlap("", [Passage("", "", source)])
    changes: dict[str, list[str]] = {}
    for sentence in claims(answer):
        if overlap.of_answer(sentence) >= _COPIED:
            for kind, changed in _changes(sentence, f"{question} {answer}", source, random):
                changes.setdefault(kind, []).append(answer.replace(sentence, changed, 1))
    if not changes:
        return None
    # Few answers have a number, so those that do are all used for that.
    kind = "number" if "number" in changes else random.choice(sorted(changes))
    return kind, random.choice(changes[kind])


def _changes(sentence: str, said: str, source: str, random: Random) -> Iterator[tuple[str, str]]:
    def put(match: re.Match[str], text: str) -> str:
        return sentence[: match.start()] + text + sentence[match.end() :]

    numbers = _NUMBER.findall(source)
    for match in _NUMBER.finditer(sentence):
        if match[0] in numbers:
            others = [it for it in numbers if len(it) == len(match[0]) and it not in said]
            yield "number", put(match, random.choice(others or [str(int(match[0]) + 3)]))
    common = set(re.findall(r"[a-z]+", source))
    known = [it for it in dict.fromkeys(_NAME.findall(source)) if it.lower() not in common]
    if others := [name for name in known if name.casefold() not in said.casefold()]:
        for name in names(sentence):
            if name in known and (found := re.search(rf"\b{name}\b", sentence)):
                yield "name", put(found, random.choice(others))
    if verb := _VERB.search(sentence):
        yield "negation", put(verb, verb[0].removesuffix(" not") if verb[1] else f"{verb[0]} not")
