"""Support as people write it (a file, a page, a title, a quotation) turned into passages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import regex

from skillrag.corpus.bm25 import Bm25, passage_terms
from skillrag.corpus.database import StoredPassages
from skillrag.corpus.labels import labels_named
from skillrag.corpus.listed import ListedPassages
from skillrag.corpus.terms import terms
from skillrag.ingest.cleaning import cleaned
from skillrag.trace import Passage, Question

_PLACE = r"(?:(?P<row>row|line|item)s?|pages?|pp?|pg)[.=]?\s*"
_NUMBERS = r"(?P<first>\d{1,9})(?:\s*[-–]\s*(?P<last>\d{1,9}))?"
_NUMBERED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<file>.+?)[\s,:#(]+{_PLACE}{_NUMBERS}\)?",
        rf"{_PLACE}{_NUMBERS}(?:\s+of|\s+in|,)\s+(?P<file>.+)",
        rf"(?P<file>.+\.\w+)[:#]\s*(?P<row>){_NUMBERS}",
    )
]
_AFTER_FILE = re.compile(r"(?P<file>.+?\.\w+)\s*[,:#>]\s*(?P<place>.+)")
_SOURCE_NUMBER = re.compile(r"(page|row|line|item) (\d+)$")
# Chinese and Japanese have no spaces, so each character stands as a word.
_TOKEN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+", regex.VERSION1
)
_QUOTES = "\"'“”‘’«»„「」"
_BREAK = re.compile(r"(?<=[.!?])\s+|[。！？…\n]|\.\.\.")
_QUOTATION_DEPTH = 200
_FEWEST_WORDS = 3
_LONGEST_NAME = 400


class Resolver:
    def __init__(
        self, passages: StoredPassages | ListedPassages, bm25: Bm25, labels: Sequence[str]
    ) -> None:
        self._passages, self._bm25, self._labels = passages, bm25, labels
        self.unmatched: list[tuple[str, str]] = []
        """Each question id and piece of support that matched nothing."""

    def alternatives(self, question: Question) -> list[frozenset[str]]:
        """For each piece of support, the ids of the passages of which any one will do."""
        needs = [
            frozenset(passage.id for passage in group) or frozenset([reference])
            for reference, group in self._groups(question)
        ]
        return list(dict.fromkeys(needs))

    def resolved(self, question: Question) -> Question:
        """One passage for each piece of support: of several, the nearest to the question."""
        asked = set(terms(" ".join([question.question, *question.answers])))

        def nearness(passage: Passage) -> float:
            return sum(map(self._bm25.idf, sorted(asked.intersection(passage_terms(passage)))))

        ids = [
            (max(group, key=nearness) if group[1:] else group[0]).id if group else reference
            for reference, group in self._groups(question)
        ]
        return replace(question, support=tuple(dict.fromkeys(ids)))

    def notice(self) -> str | None:
        if not self.unmatched:
            return None
        count = len({question for question, _ in self.unmatched})
        shown = "; ".join(f"{text[:60]!r} (question {id_})" for id_, text in self.unmatched[:3])
        return (
            f"{count:,} question{'s name' if count > 1 else ' names'} support that matches no "
            f"passage id, file, page, title or quotation in the collection: {shown}"
            f"{' and more' if self.unmatched[3:] else ''}."
        )

    def _groups(self, question: Question) -> list[tuple[str, list[Passage]]]:
        groups = []
        for reference in question.support:
            found = self._matches(reference)
            if not found:
                self.unmatched.append((question.id, reference))
            groups += [(reference, _answering(group, question)) for group in found or [[]]]
        return groups

    def _matches(self, reference: str) -> list[list[Passage]]:
        if passage := self._passages.passage(reference):
            return [[passage]]
        text = cleaned(reference).strip(_QUOTES).strip()
        if len(text) <= _LONGEST_NAME and (named := self._in_file(text) or self._titled(text)):
            return [named]
        if quoted := self._quoting(text):
            return [quoted]
        # A quotation longer than a chunk needs each chunk that it runs through.
        sentences = [each for each in _BREAK.split(text) if _is_quotation(each)]
        groups = [self._quoting(sentence) for sentence in sentences]
        return groups if all(groups) else []

    def _in_file(self, text: str) -> list[Passage]:
        if whole := self._of(text):
            return whole
        for pattern in _NUMBERED:
            if (match := pattern.fullmatch(text)) and (passages := self._of(match["file"])):
                numbers = range(int(match["first"]), int(match["last"] or match["first"]) + 1)
                return [
                    passage
                    for passage in passages
                    if (place := _SOURCE_NUMBER.search(passage.source))
                    and int(place[2]) in numbers
                    and (match["row"] == "" or (place[1] == "page") == (match["row"] is None))
                ]
        if match := _AFTER_FILE.fullmatch(text):
            heading = _plain(match["place"])
            return [
                passage
                for passage in self._of(match["file"])
                if heading in _plain(f"{passage.source.partition(', ')[2]} {passage.title}")
            ]
        return []

    def _of(self, name: str) -> list[Passage]:
        labels = labels_named(name, self._labels)
        return [passage for label in labels for passage in self._passages.passages_of(label)]

    def _titled(self, text: str) -> list[Passage]:
        return [self._passages[position] for position in self._titles.get(_plain(text), [])]

    @cached_property
    def _titles(self) -> dict[str, list[int]]:
        """Positions by title, and by each run of the headings in it."""
        titles: dict[str, list[int]] = {}
        for position, passage in enumerate(self._passages):
            path = passage.title.split(" > ")
            runs = [path[start:end] for end in range(len(path) + 1) for start in range(end)]
            for key in {_plain(" ".join(run)) for run in runs}:
                if key.strip():
                    titles.setdefault(key, []).append(position)
        return titles

    def _quoting(self, text: str) -> list[Passage]:
        if not _is_quotation(text):
            return []
        hits = (self._passages[at] for at, _ in self._bm25.rank(text, _QUOTATION_DEPTH))
        return _holding(hits, [text])


def _answering(group: list[Passage], question: Question) -> list[Passage]:
    """Of a whole file or page, the passages that hold the answer, if any does."""
    return (_holding(group, question.answers) if group[1:] else []) or group


def _holding(passages: Iterable[Passage], texts: Sequence[str]) -> list[Passage]:
    wanted = [plain for plain in map(_plain, texts) if plain.strip()]
    return [each for each in passages if any(text in _plain(each.text) for text in wanted)]


def _is_quotation(text: str) -> bool:
    return len(_plain(text).split()) >= _FEWEST_WORDS


def _plain(text: str) -> str:
    """Words between single spaces, so that case, punctuation and line breaks do not matter."""
    return f" {' '.join(_TOKEN.findall(text.casefold()))} "
