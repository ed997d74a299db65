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

_PLACE = r"(?:(?P<row>row|line|item)s?|pages?|pp?|pg|slides?)[.=]?\s*"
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
_SOURCE_NUMBER = re.compile(r"(page|slide|row|line|item) (\d+)$")
# Chinese and Japanese have no spaces, so each character stands as a word.
_TOKEN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+", regex.VERSION1
)
_QUOTES = "\"'“”‘’«»„「」"
_BREAK = re.compile(r"(?<=[.!?])\s+|[。！？…\n]|\.\.\.")
_PAGES = ("page", "slide")
_ORIGIN_KEYS = ("source", "file_name", "filename", "file_path", "url", "retriever_id")
_OR = re.compile(r"\s+OR\s+")
_QUOTATION_DEPTH = 200
_STRADDLING_DEPTH = 10
# A quotation this long is another tool's chunk, of which only a part bears on the question.
_EXCERPT_CHARACTERS = 600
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
        groups = [
            frozenset(passage.id for passage in group) or frozenset([reference])
            for reference, group in self._groups(question)
        ]
        return list(dict.fromkeys(groups))

    def resolved(self, question: Question) -> Question:
        """With passage ids for its support.

        Where several passages would do, they are kept as `alternatives`, and the nearest to the
        question stands for them in `support`.
        """
        asked = set(terms(" ".join([question.question, *question.answers])))

        def nearness(passage: Passage) -> float:
            return sum(map(self._bm25.idf, sorted(asked.intersection(passage_terms(passage)))))

        groups = self._groups(question)
        ids = [
            (max(group, key=nearness) if group[1:] else group[0]).id if group else reference
            for reference, group in groups
        ]
        several = [tuple(passage.id for passage in group) for _, group in groups if group[1:]]
        return replace(
            question,
            support=tuple(dict.fromkeys(ids)),
            alternatives=tuple(dict.fromkeys([*question.alternatives, *several])),
        )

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
        """Groups of passages. The reference needs one passage of each."""
        if passage := self._passages.passage(reference):
            return [[passage]]
        if (options := _OR.split(reference))[1:]:
            # A quotation may have an OR of its own, as SQL does.
            either = self._quoting(cleaned(reference)) or _merged(
                group for option in options for group in self._matches(option)
            )
            return [either] if either else []
        text = cleaned(reference).strip(_QUOTES).strip()
        if len(text) <= _LONGEST_NAME and (named := self._in_file(text) or self._titled(text)):
            return [named]
        if quoted := self._quoting(text):
            return [quoted]
        sentences = [each for each in _BREAK.split(text) if _is_quotation(each)]
        groups = [self._quoting(sentence) for sentence in sentences]
        if len(text) > _EXCERPT_CHARACTERS:
            # Its markup, and the half sentences at its ends, match nothing here.
            return [_merged(groups)] if 2 * sum(map(bool, groups)) >= len(groups) > 0 else []
        # A quotation needs each chunk that it runs through.
        found = [
            [group] if group else self._straddling(sentence)
            for sentence, group in zip(sentences, groups, strict=True)
        ]
        return [group for each in found for group in each] if all(found) else []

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
                    and (match["row"] == "" or (place[1] in _PAGES) == (match["row"] is None))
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
        if labels:
            return [passage for label in labels for passage in self._passages.passages_of(label)]
        origins = labels_named(name, self._origins)
        return [self._passages[at] for origin in origins for at in self._origins[origin]]

    @cached_property
    def _origins(self) -> dict[str, list[int]]:
        """Positions by the file that a ready-made passage says it was cut from."""
        origins: dict[str, list[int]] = {}
        for position, metadata in self._passages.metadata():
            for origin in {value for key, value in metadata if key.casefold() in _ORIGIN_KEYS}:
                origins.setdefault(origin, []).append(position)
        return origins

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

    def _straddling(self, sentence: str) -> list[list[Passage]]:
        """The two chunks between which the sentence was cut, as by the end of a page."""
        words = _plain(sentence).split()
        cuts = [(words[:at], words[at:]) for at in range(1, len(words))]
        for position, _ in self._bm25.rank(sentence, _STRADDLING_DEPTH):
            hit = self._passages[position]
            for other in self._passages.neighbours(hit.id):
                for first, second in ((hit, other), (other, hit)):
                    ending, rest = _plain(first.text), _plain(second.text)
                    if any(
                        ending.endswith(f" {' '.join(start)} ") and f" {' '.join(end)} " in rest
                        for start, end in cuts
                    ):
                        return [[first], [second]]
        return []


def _merged(groups: Iterable[list[Passage]]) -> list[Passage]:
    return list({passage.id: passage for group in groups for passage in group}.values())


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
