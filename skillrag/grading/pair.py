"""An answer beside one reference: what they share, and what each adds to the question."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

import regex

from skillrag.grading.tokens import Reading, Token

_SENTENCE_END = regex.compile(r"(?<!\b\p{Lu}\p{L}{0,2})[.!。！]\W*$")
_SENTENCE_WORDS = 12
# How many other words may stand inside a phrase: a middle name, a day of the month.
_SLACK = 2


@dataclass(frozen=True)
class Pair:
    answer: Reading
    reference: Reading
    question: Reading

    @cached_property
    def is_sentence(self) -> bool:
        """Whether the reference is a sentence, which an answer may put in other words."""
        text, tokens = self.reference.text, self.reference.tokens
        if _SENTENCE_END.search(text):
            return len(tokens) >= 3 and not all(it.name or it.minor for it in tokens[1:])
        plain_words = sum(not token.name for token in tokens)
        return plain_words >= _SENTENCE_WORDS

    @cached_property
    def wanted(self) -> list[Token]:
        """What the reference adds to the question, or all of it if it adds nothing."""
        return self._beyond_question(self.reference) or self.reference.content

    @cached_property
    def offered(self) -> list[Token]:
        """What the answer adds to the question, or all of it if the reference adds nothing."""
        if self.wanted is self.reference.content:
            return self.answer.content
        return self._beyond_question(self.answer)

    @cached_property
    def missing(self) -> list[Token]:
        return self.answer.lacking(self.wanted)

    @cached_property
    def extra(self) -> list[Token]:
        """What the answer has that neither the question nor the reference has."""
        return self.reference.lacking(self.offered)

    @cached_property
    def held_at(self) -> int | None:
        """Where the answer holds the whole reference, in any order, with its units."""
        wanted = self.reference.content
        if not wanted:
            return None
        if _letters(self.reference) == _letters(self.answer):
            return 0
        if all(token.minor for token in wanted):
            return self._held_as_written()
        places = [self.places_with_unit(token) for token in wanted]
        reach = len(wanted) + (len(wanted) if self.is_sentence else _SLACK)
        for start in sorted({place for each in places for place in each}):
            if all(any(start <= place < start + reach for place in each) for each in places):
                return start
        return None

    @cached_property
    def replacements(self) -> list[tuple[list[Token], list[Token]]]:
        """The runs of the reference for which the answer has other words, in the same place."""
        ours, theirs = self.reference.outline, self.answer.outline
        matcher = SequenceMatcher(None, [it.key for it in ours], [it.key for it in theirs], False)
        return [
            (ours[start:end], theirs[their_start:their_end])
            for change, start, end, their_start, their_end in matcher.get_opcodes()
            if change == "replace" and end - start < len(ours)
        ]

    def _beyond_question(self, reading: Reading) -> list[Token]:
        """Synonyms do not count here: "the first value" in a question does not give away 1."""
        asked = self.question.content
        return [
            token
            for token in reading.content
            if not any(
                asked[n].text == token.text or (asked[n].key == token.key and not token.exact)
                for n in self.question.related(token)
            )
        ]

    def places_with_unit(self, token: Token) -> list[int]:
        places = self.answer.places(token)
        if token.quantity and token.quantity.measure and len(self.answer.content) > 1:
            units = (self.answer.content[place].quantity for place in places)
            return [n for n, it in zip(places, units, strict=True) if it and it.measure]
        return places

    def _held_as_written(self) -> int | None:
        """A reference such as "A" or "The Who" counts in mid-sentence only with its capitals."""
        wanted, tokens = self.reference.tokens, self.answer.tokens
        for start in range(len(tokens)):
            run = tokens[start : start + len(wanted)]
            same = [token.key for token in run] == [token.key for token in wanted]
            if same and (run[-1].name or len(tokens) == len(wanted)):
                return 0
        return None


def _letters(reading: Reading) -> str:
    """So that "bee keeper" is "beekeeper", while "1 5" is not "15"."""
    return "".join(f" {it.text} " if it.exact else it.text.casefold() for it in reading.tokens)
