"""Finding the sentence that an answer rests on."""

import re
from collections.abc import Sequence

from skillrag.corpus.terms import terms
from skillrag.trace import Citation, Passage

# A full stop after a lone capital is an initial, not the end of a sentence.
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)\s+(?![a-z])|(?<=[。！？])|\n+")
_LEAST_OVERLAP = 0.5


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_BREAK.split(text) if part.strip()]


def cite(answer: str, context: str, passages: Sequence[Passage]) -> Citation | None:
    """The sentence that holds most of the answer; `context` breaks ties."""
    wanted, related = set(terms(answer)), set(terms(context))
    if not wanted:
        return None
    best, best_fit = None, (_LEAST_OVERLAP, -1)
    for passage in passages:
        for sentence in sentences(passage.text):
            held = set(terms(sentence))
            fit = (len(wanted & held) / len(wanted), len(related & held))
            if fit > best_fit:
                best, best_fit = Citation(passage.id, passage.title, sentence, passage.source), fit
    return best
