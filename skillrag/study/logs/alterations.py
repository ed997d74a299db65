"""Where an answer may repeat a passage with one number, name or negation changed.

Asked about a whole answer, a small model reads past such a change, and word overlap cannot see it.
So each word is set beside the places in the passages that have the same words around them. Many of
these finds are harmless: the observer weighs each.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from skillrag.corpus.terms import names, terms
from skillrag.loop.citing import sentences
from skillrag.study.logs.overlap import claims, without_markup
from skillrag.trace import Passage

_WORD = re.compile(r"\d+(?:[.,]\d+)+|(?i:can(?=not\b)|[a-z]+?(?=n['’]t\b)|n['’]t\b)|\w+")
_NEGATIONS = frozenset({"not", "n't", "n’t", "never", "no"})
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|could|will|would|has|have|had|do|does|did)\b")
_NEIGHBOURS = 4
_MOST_PLACES = 200
_WORDS_BEFORE, _WORDS_AFTER = 20, 4


@dataclass(frozen=True)
class Alteration:
    claim: str
    """The answer's sentence."""
    opening: str
    """Its last words before the change."""
    rest: str
    """The change and a few words more."""
    mended: str
    """The rest as the passage would have it."""
    said: str
    stated: str
    """The words that differ, in the answer and in the passage."""
    source: str
    """The passage's sentence."""
    lead: int
    """How many more of the neighbouring words fit what is stated than what is said."""


@dataclass(frozen=True)
class _Word:
    match: re.Match[str]
    key: str
    kind: str
    """`number`, `name` or `term`."""
    negation: re.Match[str] | None
    gap: int
    """Where the word before it ends."""
    before: tuple[str, ...]
    after: tuple[str, ...]
    """The neighbours' keys, the nearest first."""

    def fit(self, other: "_Word") -> int:
        """The neighbours that both have. Those in the same order count twice."""
        shared = {*self.before, *self.after} & {*other.before, *other.after}
        return len(shared) + _run(self.before, other.before) + _run(self.after, other.after)

    @property
    def near(self) -> tuple[str, ...]:
        return (*self.before[:2], *self.after[:2])

    @property
    def phrase(self) -> str:
        """With the words that lead up to it, among which its negation stands."""
        return self.match.string[self.gap : self.match.end()].lstrip(" ,;:")


class Alterations:
    def __init__(self, question: str, passages: Iterable[Passage]) -> None:
        self._asked = set(terms(question))
        stated = [each for it in passages for each in sentences(it.text)]
        self._names = {name for each in stated for name in names(each)}
        self._by_key: dict[str, list[_Word]] = defaultdict(list)
        self._beside: dict[str, list[_Word]] = defaultdict(list)
        for word in (word for each in stated for word in self._words(each)):
            self._by_key[word.key].append(word)
            for key in word.near:
                self._beside[key].append(word)

    def of(self, answer: str) -> list[Alteration]:
        """At most one for each word, the clearest first."""
        found = []
        for claim in claims(answer):
            words = list(self._words(without_markup(claim)))
            said = {word.key for word in words}
            for word in words:
                if rivals := list(self._rivals(word, said)):
                    lead, rival = max(rivals, key=lambda it: it[0])
                    found.append(_alteration(claim, word, rival, lead))
        return sorted(found, key=lambda it: -it.lead)

    def _rivals(self, word: _Word, said: set[str]) -> Iterator[tuple[int, _Word]]:
        same = self._by_key.get(word.key, [])[:_MOST_PLACES]
        agreeing = [it for it in same if bool(it.negation) == bool(word.negation)]
        rivals = [it for it in same if bool(it.negation) != bool(word.negation)]
        if word.kind != "term":
            rivals += [
                it
                for key in word.near
                for it in self._beside.get(key, [])[:_MOST_PLACES]
                if it.kind == word.kind and it.key != word.key
                if it.key not in said or it.key in self._asked
            ]
        own = max(map(word.fit, agreeing), default=0)
        return ((lead, it) for it in rivals if (lead := word.fit(it) - own) > 0)

    def _words(self, sentence: str) -> Iterator[_Word]:
        """Those that search does not ignore. A negation goes to the next of them."""
        found = []
        named, negation, gap = self._names.union(names(sentence)), None, 0
        for match in _WORD.finditer(sentence):
            if match[0] in _NEGATIONS and match.start():
                negation = match
            elif stems := terms(match[0]):
                kind = "name" if match[0] in named else "term"
                kind = "number" if match[0][0].isdigit() else kind
                found.append((match, stems[0], kind, negation, gap))
                negation, gap = None, match.end()
        keys = [fields[1] for fields in found]
        for at, fields in enumerate(found):
            before = tuple(reversed(keys[max(at - _NEIGHBOURS, 0) : at]))
            yield _Word(*fields, before, tuple(keys[at + 1 : at + 1 + _NEIGHBOURS]))


def _alteration(claim: str, word: _Word, rival: _Word, lead: int) -> Alteration:
    sentence = word.match.string
    said, stated = word.phrase, rival.phrase
    if rival.key != word.key:
        (start, end), said, stated = word.match.span(), word.match[0], rival.match[0]
        mended = sentence[:start] + stated + sentence[end:]
    elif word.negation:
        start, end = word.negation.span()
        mended = sentence[:start].rstrip() + sentence[end:]
    else:
        verb = _AUXILIARY.search(sentence, word.gap, word.match.start())
        start = verb.end() + 1 if verb else word.match.start()
        mended = f"{sentence[:start]}not {sentence[start:]}"
    # Both versions go on from the same space, so that they share the tokens before it.
    cut = max(sentence.rfind(" ", 0, start), 0)
    opening = " ".join(sentence[:cut].split()[-_WORDS_BEFORE:])
    unread = len("".join(re.findall(r"\s*\S+", sentence[word.match.end() :])[_WORDS_AFTER:]))
    rest, mended = (it.rstrip()[cut : -unread or None] for it in (sentence, mended))
    return Alteration(claim, opening, rest, mended, said, stated, rival.match.string, lead)


def _run(ours: tuple[str, ...], theirs: tuple[str, ...]) -> int:
    pairs = list(zip(ours, theirs, strict=False))
    return next((at for at, (one, other) in enumerate(pairs) if one != other), len(pairs))
