"""Questions from a file or from pasted text."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.cleaning import cleaned, is_fence
from skillrag.ingest.fields import ANSWERS, KIND, QUESTION, QUESTION_ID, SOURCE, SUPPORT
from skillrag.ingest.opening import naming, open_text, suffix_of
from skillrag.ingest.publishers import published
from skillrag.ingest.record import Record, folded
from skillrag.ingest.records import DELIMITED, JSON, SHEETS, looks_like_json, read_records
from skillrag.settings import MAX_QUESTION_CHARACTERS
from skillrag.trace import Question

_PLAIN = (".txt", ".text", ".md", "")
_NUMBERED_ANSWER = re.compile(r"answers?\d+|answeraliases|aliases")


def read_questions(path: Path) -> list[Question]:
    with naming(path):
        suffix = suffix_of(path)
        if suffix in _PLAIN and not looks_like_json(path):
            with open_text(path, limits.TEXT_BYTES) as stream:
                questions = _questions(_lines(stream))
        elif suffix in _PLAIN + JSON + DELIMITED + SHEETS or not path.is_file():
            questions = _questions(_question_records(path))
        else:
            raise SkillRagError("questions come as JSON Lines, JSON, CSV, TSV, XLSX or text.")
        if not questions:
            raise SkillRagError("it holds no questions.")
        return questions


def pasted_questions(text: str) -> list[Question]:
    """One question a line. Empty lines are passed over."""
    try:
        questions = _questions(_lines(re.split(r"\r\n?|\n", text)))
    except SkillRagError as error:
        raise SkillRagError(f"Cannot read the questions: {error}") from error
    if not questions:
        raise SkillRagError("There are no questions: write one a line.")
    return questions


def _lines(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if (text := cleaned(line)) and not is_fence(text):
            yield Record(f"line {number}", {"question": text})


def _question_records(path: Path) -> Iterator[Record]:
    stray, found = None, False
    for record in read_records(path, [QUESTION], QUESTION_ID + ANSWERS + SUPPORT + KIND + SOURCE):
        if example := published(record):
            yield from (Record(record.place, fields) for fields in example.questions)
        elif record.key(QUESTION):
            found = True
            yield record
        elif record.sheet:
            # A workbook may have notes on another sheet.
            stray = stray or record
        else:
            raise record.lacks("question")
    if stray and not found:
        raise stray.lacks("question")


def _questions(records: Iterable[Record]) -> list[Question]:
    questions = []
    places: dict[str, str] = {}
    for number, record in enumerate(records, 1):
        question = _question(record, number)
        if question.id in places:
            raise record.error(
                f"repeats the id {question.id!r} of {places[question.id]}: give each its own."
            )
        places[question.id] = record.place
        questions.append(question)
    return questions


def _question(record: Record, number: int) -> Question:
    text = " ".join(cleaned(record.text(QUESTION)).split())
    if not text:
        raise record.error("has a blank question.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise record.error(
            f"has a question of {len(text):,} characters, "
            f"and the limit is {MAX_QUESTION_CHARACTERS:,}."
        )
    more = [name for name in map(folded, record.fields) if _NUMBERED_ANSWER.fullmatch(name)]
    answers = [*record.texts(ANSWERS), *(each for name in more for each in record.texts((name,)))]
    kind = record.text(KIND)
    return Question(
        id=record.text(QUESTION_ID) or str(number),
        question=text,
        answers=_distinct(map(cleaned, answers)),
        support=_distinct(record.texts(SUPPORT, separators="|;\n")),
        kind="unanswerable" if kind.lower() == "unanswerable" else kind or None,
        # Other tools keep objects under this name, which say nothing of a topic.
        source=None if isinstance(record.get(SOURCE), list | dict) else record.text(SOURCE) or None,
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, texts))))
