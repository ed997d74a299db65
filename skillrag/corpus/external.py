"""Documents that only the user's own retriever can search."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock

from skillrag.corpus.bm25 import Bm25
from skillrag.corpus.collection import Collection
from skillrag.corpus.listed import ListedPassages
from skillrag.errors import SkillRagError
from skillrag.settings import EXTERNAL, Settings
from skillrag.trace import Passage, Question

_SAMPLE_DEPTH = 20
_REMEMBERED = 20_000


class ExternalCollection(Collection):
    """It has no name and holds no passages. Searches stand in where a whole index would be read."""

    def __init__(self, source: str, find: Callable[[str, int], list[Passage]]) -> None:
        super().__init__("", ListedPassages([], ""), Bm25.of_any([]), "")
        self.source = source
        """The retriever's module or address, to show and compare. It is never opened from here."""
        self._find = find
        self._returned: OrderedDict[str, Passage] = OrderedDict()
        self._remembering = Lock()

    def search(self, query: str, depth: int) -> list[Passage]:
        hits = self._find(query, depth)[:depth]
        with self._remembering:
            for hit in hits:
                self._returned[hit.id] = hit
                self._returned.move_to_end(hit.id)
            while len(self._returned) > _REMEMBERED:
                self._returned.popitem(last=False)
        return hits

    def passage(self, id_: str) -> Passage | None:
        """Of those that a search has lately returned."""
        return self._returned.get(id_)

    def searched_with(self, settings: Settings) -> Settings:
        if settings.files or settings.where:
            raise SkillRagError(
                "--file and --where filter a local collection. Filter inside your own retriever."
            )
        return replace(settings, retriever=EXTERNAL)

    def term_statistics(self, question: str, evidence: Sequence[Passage]) -> Bm25:
        return _sample([*self.search(question, _SAMPLE_DEPTH), *evidence]).bm25

    def holding_support(self, questions: Sequence[Question]) -> Collection:
        """What searches for the questions, their answers and their support find."""
        found: list[Passage] = []
        for question in (each for each in questions if each.support):
            hits = self.search(question.question, _SAMPLE_DEPTH)
            if lacking := set(question.support) - {hit.id for hit in hits}:
                answered = [f"{question.question} {answer}" for answer in question.answers[:1]]
                for query in [*answered, *sorted(lacking)]:
                    hits += self.search(query, _SAMPLE_DEPTH)
            found += hits
        return _sample(found)

    def resolved(
        self, questions: Sequence[Question], warn: Callable[[str], None] = lambda _: None
    ) -> list[Question]:
        def reworded(notice: str) -> None:
            warn(notice.replace("in the collection", "that your retriever returned", 1))

        return self.holding_support(questions).resolved(questions, reworded)


def _sample(passages: Sequence[Passage]) -> Collection:
    distinct = list({passage.id: passage for passage in passages}.values())
    return Collection("", ListedPassages(distinct, ""), Bm25.of_any(distinct), "")
