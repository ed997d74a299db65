"""Which sentences of a collection to ask about. A small model needs one that stands alone."""

import random
import re
from dataclasses import dataclass
from functools import cached_property

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import terms
from skillrag.ingest.code import CODE
from skillrag.study.drafting.answers import answer_in
from skillrag.trace import Passage

_SAMPLED = 2000
_BREAK = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n\s*(?![a-z])")
_NEEDS_CONTEXT = re.compile(
    r"(?i)^(?:it|its|they|their|that|those|he|she|there|here|such|so|but|and|or|thus|then|each"
    r"|another|otherwise|again|let|later|at that|because of|in that|can|will|must|see)\b"
    r"|\b(?:this|these|those|above|below|previous|latter|former|chapter|section|figure|sidebar"
    r"|read more|documentation|i\.e|e\.g|further|with that|try|more information|as described"
    r"|tutorial)\b|\. "
)
# A walk-through tells of its own example, which no user asks about.
_WALK_THROUGH = re.compile(r"\b(?:I|[Ww]e|[Oo]ur|us)\b(?!/)")
_LEANS_ON_CONTEXT = re.compile(
    r"(?i)^(?:however|now|finally|first|second|furthermore|in addition|additionally|similarly"
    r"|alternatively)\b|:$"
    r"|\b(?:following|example|both|next|already|too|also|instead|see|other)\b"
)
# Conditions, advice and opinions have no short answer that a judge could check.
_NO_PLAIN_FACT = re.compile(
    r"(?i)\b(?:if|unless|note|would|might|should|could|may|probably|often|very|some|many|various"
    r"|certain|several|not|but|while|consult|either|like)\b|[;:\\]"
)
# An entry of a reference lacks its subject, and a list of changes may be out of date.
_ENTRY = re.compile(r"(?m)^(?:\w+ )?(?:[\w.]*_\w+|[\w.]+\(.*\)|Parameters:?|Returns:?)$")
_NO_GUIDE = re.compile(
    r"(?i)\b(?:change ?log|changes|release (?:notes|history)|version \d|(?:API|reference) >)"
)
# Headings that say where a text is, and not what it is about.
PLACES = "quick ?start|getting started|tutorial|introduction|overview|user.?s? guide|advanced usage"
_WORDS = range(7, 31)
_WEAKEST = 4
_FEWEST_TERMS = 3
_MOST_CHARACTERS = 500
_AROUND = 250


@dataclass(frozen=True)
class Sentence:
    passage: Passage
    text: str
    answer: str
    """What to ask for. If it is empty, the model chooses."""

    @property
    def topic(self) -> str:
        """The nearest two headings, without their numbers or the site's name."""
        headings = (
            re.sub(r"^[A-Z]?[\d.]*\.\s| — .*", "", it) for it in self.passage.title.split(" > ")
        )
        telling = [it for it in dict.fromkeys(headings) if not re.fullmatch(PLACES, it, re.I)]
        return " > ".join(telling[-2:])

    @property
    def in_context(self) -> str:
        """With as much of its passage as a question about it could be confused by."""
        before, _, after = " ".join(self.passage.text.split()).partition(self.text)
        return f"{before[-_AROUND:]}{self.text}{after[:_AROUND]}"

    @cached_property
    def weakness(self) -> int:
        """From 0, a plain fact with a short answer, to 4, which needs its context."""
        text = self.text
        is_prose = text[0].isupper() and text.endswith((".", ":")) and len(text.split()) in _WORDS
        if not is_prose or _NEEDS_CONTEXT.search(text) or _WALK_THROUGH.search(text):
            return _WEAKEST
        is_entry = _NO_GUIDE.search(self.passage.title) or _ENTRY.search(
            CODE.sub("", self.passage.text)
        )
        doubts = bool(_NO_PLAIN_FACT.search(text[:-1])) + bool(_LEANS_ON_CONTEXT.search(text))
        if is_entry:
            return _WEAKEST - bool(self.answer and not doubts)
        if not self.answer:
            return _WEAKEST if doubts else 2
        return (0, 1, 3)[doubts]


def sentences_of(passage: Passage, collection: Collection) -> list[Sentence]:
    """The best to ask about first. Code is left out."""
    parts = (" ".join(part.split()) for part in _BREAK.split(CODE.sub("\n\n", passage.text)))
    found = [
        Sentence(passage, part, answer_in(part, passage.title, collection))
        for part in parts
        if len(terms(part)) >= _FEWEST_TERMS and len(part) <= _MOST_CHARACTERS
    ]
    # A record has a field to a line, and means something only as a whole.
    if not found and len(terms(whole := " ".join(passage.text.split()))) >= _FEWEST_TERMS:
        is_short = len(whole) <= _MOST_CHARACTERS
        return [Sentence(passage, whole, "")] if is_short and not CODE.search(passage.text) else []
    return sorted(found, key=lambda sentence: sentence.weakness)


def sampled_sentences(collection: Collection, seed: int) -> list[Sentence]:
    """In the order to ask about them: the strongest first, and spread over the passages."""
    size = len(collection.passages)
    ranked = [
        ((sentence.weakness, place), sentence)
        for position in random.Random(seed).sample(range(size), min(size, _SAMPLED))
        for place, sentence in enumerate(sentences_of(collection.passages[position], collection))
    ]
    ranked.sort(key=lambda each: each[0])
    # Chunks overlap, so a sentence may come twice.
    firsts: dict[str, Sentence] = {}
    for _, sentence in ranked:
        firsts.setdefault(sentence.text, sentence)
    # One name, such as the project's host, must not be the answer to question after question.
    fresh: dict[str, Sentence] = {}
    for sentence in firsts.values():
        fresh.setdefault(sentence.answer or sentence.text, sentence)
    return list(dict.fromkeys([*fresh.values(), *firsts.values()]))
