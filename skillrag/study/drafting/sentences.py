"""Which sentences of a collection to ask about. A small model needs one that stands alone."""

import random
import re
from dataclasses import dataclass

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import names, terms
from skillrag.ingest.code import CODE
from skillrag.trace import Passage

_SAMPLED = 2000
_BREAK = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n\s*(?![a-z])")
_LEANS_ON_CONTEXT = re.compile(
    r"(?i)^(?:it|its|they|their|that|those|he|she|there|here|such|so|but|and|or|also|however|thus"
    r"|then|now|each|another|otherwise|see|instead|again|finally|first|second|furthermore|let)\b"
    r"|\b(?:this|these|we|our|us|following|above|below|previous|latter|former|example|chapter"
    r"|section|figure|sidebar|both|next|already|too)\b"
)
# Conditions, advice and opinions have no short answer that a judge could check.
_NO_PLAIN_FACT = re.compile(
    r"(?i)\b(?:if|unless|note|would|might|should|could|may|probably|often|very|some|many|various"
    r"|certain|several|not|but|while|consult)\b|[;:\\]"
)
_CODE_WORD = re.compile(r"\w[/_.]\w|\w\(\)|\s--?\w")
_WORDS = range(7, 31)
_WEAKEST = 3
_FEWEST_TERMS = 3
_MOST_CHARACTERS = 500
_AROUND = 250


@dataclass(frozen=True)
class Sentence:
    passage: Passage
    text: str

    @property
    def topic(self) -> str:
        """The nearest two headings, without their numbers."""
        headings = self.passage.title.split(" > ")[-2:]
        return " > ".join(re.sub(r"^(?:[A-Z]?[\d.]*\.\s)", "", each) for each in headings)

    @property
    def in_context(self) -> str:
        """With as much of its passage as a question about it could be confused by."""
        before, _, after = " ".join(self.passage.text.split()).partition(self.text)
        return f"{before[-_AROUND:]}{self.text}{after[:_AROUND]}"

    @property
    def weakness(self) -> int:
        """From 0, a plain fact that names something, to 3, which needs its context."""
        text = self.text
        is_prose = text[0].isupper() and text.endswith(".") and len(text.split()) in _WORDS
        if not is_prose or _LEANS_ON_CONTEXT.search(text):
            return _WEAKEST
        named = set(terms(" ".join(names(text)))) - set(terms(self.passage.title))
        return (not (named or _CODE_WORD.search(text))) + bool(_NO_PLAIN_FACT.search(text))


def sentences_of(passage: Passage) -> list[Sentence]:
    """The best to ask about first. Code is left out."""
    parts = (" ".join(part.split()) for part in _BREAK.split(CODE.sub("\n\n", passage.text)))
    found = [
        Sentence(passage, part)
        for part in parts
        if len(terms(part)) >= _FEWEST_TERMS and len(part) <= _MOST_CHARACTERS
    ]
    # A record has a field to a line, and means something only as a whole.
    if not found and len(terms(whole := " ".join(passage.text.split()))) >= _FEWEST_TERMS:
        is_short = len(whole) <= _MOST_CHARACTERS
        return [Sentence(passage, whole)] if is_short and not CODE.search(passage.text) else []
    return sorted(found, key=lambda sentence: sentence.weakness)


def sampled_sentences(collection: Collection, seed: int) -> list[Sentence]:
    """In the order to ask about them: the strongest first, and spread over the passages."""
    size = len(collection.passages)
    ranked = [
        ((sentence.weakness, place), sentence)
        for position in random.Random(seed).sample(range(size), min(size, _SAMPLED))
        for place, sentence in enumerate(sentences_of(collection.passages[position]))
    ]
    ranked.sort(key=lambda each: each[0])
    # Chunks overlap, so a sentence may come twice.
    return list({sentence.text: sentence for _, sentence in ranked}.values())
