"""Which passages give a question's known answer, in its own words or in others."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import islice

from skillrag.corpus.collection import Collection
from skillrag.corpus.terms import names, terms
from skillrag.grading.matching import stated_share
from skillrag.grading.refusals import is_refusal
from skillrag.grading.scoring import normalise
from skillrag.trace import Passage, Question

_CANDIDATES = 20
# A shorter answer leaves no room for other words.
_PHRASE_WORDS, _SENTENCE_WORDS = 3, 5
# Shares of the question's terms that a passage holds. A rare term counts for more.
ON_TOPIC = 0.5
_NEAR_TOPIC = 0.35
# An answer that so few passages hold is seldom in one of them by chance.
_RARE = 3
# Shares of a reference that a passage states, as the judge reads it.
_STATED, _NEARLY_STATED = 0.8, 0.6
_AS_CLOSE = 0.85
_CODE = re.compile(r"[\w./|-]*(?:\w_|_\w|[a-zA-Z]\.[a-z]{2}|\w/\w|--\w)(?:[\w./-]*\w)?")


@dataclass(frozen=True)
class Fit:
    """How well a text gives the answer."""

    stated: bool
    """It says what the answer says, though perhaps of something else."""
    topic: float
    """The share of the question that it holds."""
    wording: float
    """The share that it holds of what the answer adds to the question."""
    likely: bool
    """It may well give the answer, if only in other words."""

    @property
    def sure(self) -> bool:
        return self.stated and self.topic >= ON_TOPIC

    @property
    def closeness(self) -> float:
        return self.topic + self.wording


class AnswerSearch:
    def __init__(self, question: Question, collection: Collection | None) -> None:
        self._question, self._collection = question.question, collection
        self._idf = cache(collection.bm25.idf) if collection else lambda _: 1.0
        self._asked = _terms(question.question)
        self._topic = self._known(self._asked)
        self.answers = tuple(filter(self._telling, question.answers))
        """The known answers whose presence in a passage means something."""
        self._added = {it: self._known(_terms(it) - self._asked) for it in self.answers}
        self._is_rare = cache(self._few_state)
        self._fixed = {it: self._unchangeable(it) for it in self.answers}

    @cached_property
    def candidates(self) -> list[Passage]:
        """The collection's best matches for the answers, with the question and without."""
        if not self._collection:
            return []
        queries = [query for each in self.answers for query in (f"{self._question} {each}", each)]
        hits = (hit for query in queries for hit in self._collection.search(query, _CANDIDATES))
        return list({hit.id: hit for hit in hits}.values())

    def tells(self, text: str) -> bool:
        """Whether the text states an answer that is too rare to be there by chance."""
        return any(self._states(text, it) and self._is_rare(it) for it in self.answers)

    def fit(self, text: str, context: str = "") -> Fit:
        """`context` helps to show what the text is about."""
        topic = self.relevance(text)
        if context:
            topic = self._share(self._topic, _terms(text) | _terms(context))
        fits = [self._fit(text, answer, topic) for answer in self.answers]
        nothing = Fit(False, topic, 0.0, False)
        return max(fits, key=lambda it: (it.stated, it.likely, it.wording), default=nothing)

    def stated_in(self, text: str) -> bool:
        """Whatever the text is about."""
        return any(self._states(text, answer) for answer in self.answers)

    def relevance(self, text: str) -> float:
        """The share of the question that the text holds."""
        return self._share(self._topic, _terms(text))

    def _few_state(self, answer: str) -> bool:
        hits = self._collection.search(answer, _CANDIDATES) if self._collection else []
        stating = (hit for hit in hits if self._states(whole_text(hit), answer))
        return len(list(islice(stating, _RARE + 1))) <= _RARE

    def _fit(self, text: str, answer: str, topic: float) -> Fit:
        if (share := self._stated_share(text, answer)) >= _STATED:
            return Fit(True, topic, 1.0, topic >= _NEAR_TOPIC)
        wording, words = self._share(self._added[answer], _terms(text)), len(answer.split())
        likely = share >= _NEARLY_STATED and topic >= _NEAR_TOPIC
        if words >= _PHRASE_WORDS and (fixed := self._fixed[answer]):
            held = _held(fixed, text)
            return Fit(False, topic, (held + wording) / 2, held >= 0.5 and topic >= _NEAR_TOPIC)
        likely = likely or (words >= _SENTENCE_WORDS and topic >= ON_TOPIC)
        return Fit(False, topic, (share + wording) / 2, likely)

    def _states(self, text: str, answer: str) -> bool:
        return self._stated_share(text, answer) >= _STATED

    def _stated_share(self, text: str, answer: str) -> float:
        code = {word: 1.0 for word in self._fixed[answer] if _CODE.fullmatch(word)}
        # The parts of `init_app` are common words, so code has to be there as it is written.
        if code and not _held(code, text):
            return 0.0
        # An answer made of the question's words would be met by any text at all.
        return _stated_share(text, answer, self._question if _terms(answer) - self._asked else "")

    def _unchangeable(self, answer: str) -> dict[str, float]:
        """Its code, names and figures, which other words cannot replace, and their weights."""
        asked = self._question.casefold()
        code = [word for word in _CODE.findall(answer) if word.casefold() not in asked]
        plain = [it for it in names(_CODE.sub("x", answer)) if not _terms(it) <= self._asked]
        # No passage has the empty term, so it has the greatest weight.
        return dict.fromkeys(code, self._idf("")) | {
            name: max(map(self._idf, _terms(name))) for name in plain
        }

    def _known(self, wanted: frozenset[str]) -> frozenset[str]:
        """A word that no passage has is the writer's own, and cannot tell passages apart."""
        if not self._collection:
            return wanted
        return frozenset(filter(self._collection.bm25.frequency, wanted))

    def _share(self, wanted: frozenset[str], held: frozenset[str]) -> float:
        return self._weight(wanted & held) / self._weight(wanted) if wanted else 0.0

    def _weight(self, some: Iterable[str]) -> float:
        return sum(map(self._idf, sorted(some)))

    def _telling(self, answer: str) -> bool:
        """A passage that holds "yes", or a name from the question itself, proves nothing."""
        if normalise(answer) in ("yes", "no", "true", "false") or is_refusal(answer):
            return False
        said, asked = (f" {' '.join(terms(text))} " for text in (answer, self._question))
        return bool(said.strip()) and said not in asked


def closest(fits: Mapping[str, Fit]) -> tuple[str, ...]:
    """The ids of the likely passages that fit best, and of those that fit nearly as well."""
    likely = {id_: fit.closeness for id_, fit in fits.items() if fit.likely}
    best = max(likely.values(), default=0.0)
    return tuple(id_ for id_, closeness in likely.items() if closeness >= _AS_CLOSE * best)


def whole_text(passage: Passage) -> str:
    return f"{passage.title} {passage.text}{passage.cut}"


def _held(weights: Mapping[str, float], text: str) -> float:
    return sum(it for word, it in weights.items() if _has(text, word)) / sum(weights.values())


def _has(text: str, word: str) -> bool:
    if not _CODE.fullmatch(word):
        return _terms(word) <= _terms(text)
    # `click.pause` is also written `pause()`, and `Flask.extensions` is `app.extensions`.
    last = word.rpartition(".")[2]
    spellings = [
        word,
        *([f".{last}", f"{last}("] if len(last) > 4 else []),
        *[last] * ("_" in last),
    ]
    folded = text.casefold()
    return any(spelling.casefold() in folded for spelling in spellings)


_stated_share = lru_cache(maxsize=4096)(stated_share)


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))
