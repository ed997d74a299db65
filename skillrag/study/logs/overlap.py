"""What words alone show of an answer and its passages."""

import re
from collections.abc import Iterable

from skillrag.corpus.terms import names, terms
from skillrag.loop.citing import sentences
from skillrag.trace import Passage

# Citation marks, the numbers of a list and the targets of links claim nothing.
_MARKUP = re.compile(
    r"\[\^?\d{1,3}(?:, ?\d{1,3})*\]|^\s*\d{1,2}[.)](?=\s)|(?<=\])\(\S+\)", re.MULTILINE
)
_PARTICLES = frozenset(terms("yes no"))


class Overlap:
    def __init__(self, question: str, passages: Iterable[Passage]) -> None:
        self._asked = set(terms(question))
        self._held = set(terms(" ".join(f"{it.title} {it.text}" for it in passages)))

    @property
    def of_question(self) -> float:
        """The share of the question's terms that the passages hold."""
        return self._share(self._asked)

    def of_answer(self, answer: str) -> float:
        """The same for what the answer adds to the question."""
        return self._share(set(terms(without_markup(answer))) - self._asked - _PARTICLES)

    def foreign(self, answer: str) -> list[str]:
        """The answer's names and figures that neither the passages nor the question have."""
        found = (name for claim in claims(answer) for name in names(without_markup(claim)))
        known = self._held | self._asked
        return list(dict.fromkeys(name for name in found if not known.issuperset(terms(name))))

    def _share(self, wanted: set[str]) -> float:
        return len(wanted & self._held) / len(wanted) if wanted else float(bool(self._held))


def without_markup(text: str) -> str:
    return _MARKUP.sub("", text)


def claims(answer: str) -> list[str]:
    """The sentences that could be true or false, as the answer spells them."""
    found = sentences(answer)
    stating = [
        each
        for each in found
        if any(map(str.isalpha, without_markup(each)))
        and not each.rstrip("*_ ").endswith(("?", ":", "？", "："))
        and not each.startswith(("#", "```"))
    ]
    return stating or found
