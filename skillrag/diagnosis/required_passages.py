"""Which passages a question needs, from its known support and from its known answer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from skillrag.corpus.collection import Collection
from skillrag.diagnosis.answer_search import ON_TOPIC, AnswerSearch, Fit, closest, whole_text
from skillrag.trace import Passage, Question, Search, Trace

# Support that leaves a choice of so few passages was pointed at; more are a whole file or section.
_POINTED_AT = 3
_HALF = 0.5
_OVERLAP_CHARACTERS = 10
_SEAM_CHARACTERS = 100
_STRADDLING_DEPTH = 10
# Beyond these, the chunks of a long file are reached by searching for the answer.
_LISTED_DEPTH = 20
_ANY_CHUNK = "Any chunk of the support's file was taken to be enough."

Alternatives = tuple[str, ...]
"""The ids of passages, any one of which will do."""


@dataclass(frozen=True)
class RequiredPassages:
    each: tuple[Alternatives, ...] = ()
    """Empty where nothing shows which passages matter."""
    answers: tuple[str, ...] = ()
    """The known answers whose presence in a passage means something."""
    absent: bool = False
    """The collection was searched, and lacks them."""
    straddled: tuple[str, ...] = ()
    """Two chunks, one after the other, that give the answer only together."""
    doubt: str = ""
    """Why all this is a guess, if it is."""

    def met_by(self, ids: Iterable[str]) -> bool:
        return bool(self.each) and not self.unmet(ids)

    def unmet(self, ids: Iterable[str]) -> list[Alternatives]:
        present = set(ids)
        return [any_of for any_of in self.each if present.isdisjoint(any_of)]


def required_passages(
    question: Question, trace: Trace, collection: Collection | None
) -> RequiredPassages:
    search = AnswerSearch(question, collection)
    found = _Requirements(question, trace, collection, search).settled()
    return replace(found, answers=search.answers)


def passages_seen(trace: Trace) -> dict[str, Passage]:
    """Every passage whose text the trace holds."""
    found = [passage for search in searches(trace) for passage in search.passages]
    return {each.id: each for each in [*found, *(p for r in trace.rounds for p in r.passages)]}


def searches(trace: Trace) -> list[Search]:
    return [step for round_ in trace.rounds for step in round_.steps if isinstance(step, Search)]


def continuations(passage: Passage, collection: Collection) -> list[Passage]:
    """The chunks next to this one in the same running text. The next row of a table is not."""
    return [
        other
        for other in collection.neighbours(passage.id)
        if other.title == passage.title
        and (other.source == passage.source or ", page " in other.source)
    ]


def first_hits(trace: Trace) -> set[str]:
    return {search.ranking[0] for search in searches(trace) if search.ranking}


class _Requirements:
    def __init__(
        self, question: Question, trace: Trace, collection: Collection | None, search: AnswerSearch
    ) -> None:
        self.support, self.trace = question.support_groups, trace
        self.collection, self.search = collection, search
        self.seen = passages_seen(trace)

    def settled(self) -> RequiredPassages:
        lost = [
            any_of for any_of in self.support if self.collection and not self._passages(any_of[:1])
        ]
        if not lost:
            return self._from_support() if self.support else self._from_answers()
        # A chunk's id changes with its text, so support that has gone may live on under another.
        if not self.support[1:] and self._unlisted:
            return RequiredPassages((self._unlisted,))
        return RequiredPassages(tuple(lost), absent=True)

    def _from_support(self) -> RequiredPassages:
        if not self.search.answers:
            broad = any(any_of[_POINTED_AT:] for any_of in self.support)
            return RequiredPassages(self.support, doubt=_ANY_CHUNK if broad else "")
        holders = [self._holders(any_of) for any_of in self.support]
        if not any(holders):
            return self._from_silent_support()
        # Only the piece that gives the answer can be replaced by another passage that gives it.
        last = max(index for index, found in enumerate(holders) if found)
        each = [found or any_of for found, any_of in zip(holders, self.support, strict=True)]
        is_guess = bool(self.support[last][_POINTED_AT:]) and not self._fits[each[last][0]].stated
        others = {id_ for index, any_of in enumerate(each) if index != last for id_ in any_of}
        more = [id_ for id_ in self._unlisted if id_ not in others]
        each[last] = tuple(dict.fromkeys([*each[last], *more]))
        return RequiredPassages(tuple(each), doubt=self._paraphrased() if is_guess else "")

    def _from_silent_support(self) -> RequiredPassages:
        """None of it gives the answer, which may run on, stand elsewhere or be in other words."""
        if self.support[0][_POINTED_AT:] and not self.support[1:]:
            return self._from_answers()
        listed = [it for any_of in self.support for it in self._passages(any_of[:_POINTED_AT])]
        if ids := self._straddled(listed):
            rest = [any_of for any_of in self.support if set(any_of).isdisjoint(ids)]
            return RequiredPassages((*rest, *((id_,) for id_ in ids)), straddled=ids)
        if self.support[1:]:
            return RequiredPassages(self.support)
        # Studies of version 0.1.0 hold one guessed chunk where the support was a whole file.
        files = {_file(passage) for passage in listed} - {""}
        mistaken = any(_file(passage) in files for passage in self._passages(self._unlisted))
        return RequiredPassages((self._unlisted if mistaken else self.support[0] + self._unlisted,))

    def _from_answers(self) -> RequiredPassages:
        if not self.search.answers:
            return RequiredPassages()
        stating = tuple(id_ for id_, fit in self._fits.items() if fit.stated)
        # Where a file is named, a passage of another file has to be on the question's topic.
        if found := self._unlisted or (() if self.support else tuple(filter(self._tells, stating))):
            return RequiredPassages((_with_closest(found, self._fits),))
        near = [*self.seen, *(hit.id for hit in self.search.candidates[:_STRADDLING_DEPTH])]
        if ids := self._straddled(self._passages(near)):
            return RequiredPassages(tuple((id_,) for id_ in ids), straddled=ids)
        if not self.support and (likely := closest(self._fits)):
            return RequiredPassages((likely,), doubt=self._paraphrased())
        if not self.collection:
            return RequiredPassages(self.support, doubt=_ANY_CHUNK if self.support else "")
        could_hide = (
            self.support or stating or any(it.topic >= ON_TOPIC for it in self._fits.values())
        )
        doubt = "A passage may give it in other words, or it may have to be worked out."
        return RequiredPassages(absent=True, doubt=doubt if could_hide else "")

    def _holders(self, any_of: Alternatives) -> Alternatives:
        """Those of the listed passages that give the answer."""
        fits = {id_: self._fits[id_] for id_ in any_of if id_ in self._fits}
        if not any_of[_POINTED_AT:]:
            return tuple(id_ for id_, fit in fits.items() if fit.stated) or closest(fits)
        sure = tuple(id_ for id_, it in fits.items() if it.sure or self._tells(id_))
        return _with_closest(sure, fits) if sure else closest(fits)

    @cached_property
    def _unlisted(self) -> Alternatives:
        """The passages that give the answer well enough to count, though nobody listed them."""
        return tuple(
            id_
            for id_, fit in self._fits.items()
            if fit.sure or (id_ in self.seen and self._tells(id_))
        )

    def _tells(self, id_: str) -> bool:
        return any(self.search.tells(whole_text(passage)) for passage in self._passages([id_]))

    @cached_property
    def _fits(self) -> dict[str, Fit]:
        """Every passage that might give the answer, and how well it does."""
        ranked = [id_ for search in searches(self.trace) for id_ in search.ranking]
        listed = [id_ for any_of in self.support for id_ in any_of[:_LISTED_DEPTH]]
        # The chunk after a hit may give the answer without naming the subject again.
        context = {
            other.id: whole_text(hit)
            for hit in self._passages(first_hits(self.trace))
            for other in (continuations(hit, self.collection) if self.collection else [])
        }
        found = [*self.search.candidates, *self._passages([*listed, *self.seen, *ranked, *context])]
        texts = {passage.id: whole_text(passage) for passage in found}
        # Beside listed support, a passage on another topic cannot count, so it need not be read.
        wanted = {*self.seen, *context, *(id_ for any_of in self.support for id_ in any_of)}
        return {
            id_: self.search.fit(text, context.get(id_, ""))
            for id_, text in texts.items()
            if not self.support or id_ in wanted or self.search.relevance(text) >= ON_TOPIC
        }

    def _straddled(self, passages: Iterable[Passage]) -> tuple[str, ...]:
        """Two chunks that state the answer where they meet, though neither does by itself."""
        stated = self.search.stated_in
        for passage in passages:
            for other in continuations(passage, self.collection) if self.collection else []:
                for first, second in ((passage, other), (other, passage)):
                    joined = _joined(first.text, second.text)
                    if (
                        joined
                        and stated(joined)
                        and not any(map(stated, (first.text, second.text)))
                    ):
                        return first.id, second.id
        return ()

    def _passages(self, ids: Iterable[str]) -> list[Passage]:
        found = (
            (self.collection and self.collection.passage(id_)) or self.seen.get(id_)
            for id_ in dict.fromkeys(ids)
        )
        return list(filter(None, found))

    def _paraphrased(self) -> str:
        return (
            f"No passage on the question's topic states “{self.search.answers[0]}” outright, so "
            "the nearest were taken for the support."
        )


def _with_closest(found: Alternatives, fits: dict[str, Fit]) -> Alternatives:
    """The closest passages may give in other words what those found give in the answer's own."""
    near = (id_ for id_ in closest(fits) if fits[id_].wording >= _HALF)
    return tuple(dict.fromkeys([*found, *near]))


def _file(passage: Passage) -> str:
    return passage.source.partition(", ")[0]


def _joined(first: str, second: str) -> str:
    """The text on both sides of a cut in mid-sentence, without the part that they share."""
    if first.rstrip().endswith(tuple(".!?。！？")):
        return ""
    sizes = range(min(len(first), len(second)), _OVERLAP_CHARACTERS, -1)
    shared = next((size for size in sizes if first.endswith(second[:size])), 0)
    return f"{first[-_SEAM_CHARACTERS:]} {second[shared : shared + _SEAM_CHARACTERS].lstrip()}"
