"""Questions from a file or from pasted text."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.ingest import fields, limits
from skillrag.ingest.beir import beir_questions, is_beir_questions, queries_in
from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.fields import ANSWERS, KIND, QUESTION, QUESTION_ID, SOURCE, SUPPORT
from skillrag.ingest.opening import naming, open_text, suffix_of
from skillrag.ingest.publishers import published
from skillrag.ingest.question_columns import guessed, line_records
from skillrag.ingest.question_support import support_of
from skillrag.ingest.record import Record, folded
from skillrag.ingest.records import DELIMITED, JSON, SHEETS, looks_like_json, read_records
from skillrag.ingest.testsets import llama_index_questions
from skillrag.settings import MAX_QUESTION_CHARACTERS
from skillrag.trace import Question

_PLAIN = (".txt", ".text", ".md", "")
_NUMBERED_ANSWER = re.compile(r"answers?\d+|answeraliases|aliases")
_OPTIONAL = QUESTION_ID + ANSWERS + SUPPORT + KIND + SOURCE + fields.CONTEXTS
_READ = QUESTION + _OPTIONAL + fields.CONTEXT_IDS + fields.LOOSE_CONTEXTS + fields.SOURCE_FILES
_Warn = Callable[[str], None]


def read_questions(path: Path, warn: _Warn = lambda _: None) -> list[Question]:
    """`warn` hears of sheets and columns that were not read."""
    path = queries_in(path) or path

    def about_file(note: str) -> None:
        warn(f"{path.name}: {note}")

    with naming(path):
        suffix = suffix_of(path)
        if suffix in _PLAIN and not looks_like_json(path):
            with open_text(path, limits.TEXT_BYTES) as stream:
                records: Iterable[Record] = line_records(stream.read().split("\n"), about_file)
        elif suffix in _PLAIN + JSON + DELIMITED + SHEETS or not path.is_file():
            records = _question_records(path, about_file)
        else:
            raise SkillRagError("questions come as JSON Lines, JSON, CSV, TSV, XLSX or text.")
        if not (questions := _questions(records, about_file)):
            raise SkillRagError("it holds no questions.")
        return questions


def pasted_questions(text: str, warn: _Warn = lambda _: None) -> list[Question]:
    """One question a line, or columns from a spreadsheet. Empty lines are passed over."""
    try:
        questions = _questions(line_records(re.split(r"\r\n?|\n", text), warn), warn)
    except SkillRagError as error:
        raise SkillRagError(f"Cannot read the questions: {error}") from error
    if not questions:
        raise SkillRagError("There are no questions: write one a line.")
    return questions


def listed_questions(
    rows: Iterable[dict[str, Any]], warn: _Warn = lambda _: None, in_table: bool = False
) -> list[Question]:
    """Rows that a program holds, with the fields of a file's."""
    records = (Record(f"question {n}", row, in_table) for n, row in enumerate(rows, 1))
    if not (questions := _questions(records, warn)):
        raise SkillRagError("There are no questions.")
    return questions


def _question_records(path: Path, warn: _Warn) -> Iterator[Record]:
    records = read_records(path, [QUESTION], _OPTIONAL, warn)
    if not (first := next(records, None)):
        return
    if is_beir_questions(path, first):
        yield from beir_questions(path, first, warn)
        return
    unnamed: dict[str, list[Record]] = {}
    found = False
    for record in chain([first], records):
        if example := published(record):
            yield from (Record(record.place, each) for each in example.questions)
        elif inner := llama_index_questions(record):
            yield from inner
        elif record.key(QUESTION):
            found = True
            yield record
        elif record.sheet or (not found and record.fields.keys() == first.fields.keys()):
            unnamed.setdefault(record.sheet, []).append(record)
        else:
            raise (first if unnamed else record).lacks("question")
    # These come last, so that the questions which release 0.1.0 read keep their numbers.
    tables = {sheet: guessed(table, warn) for sheet, table in unnamed.items()}
    if tables and ("" in tables if found else not any(tables.values())):
        raise first.lacks("question")
    for sheet, table in tables.items():
        if not table:
            warn(f"the sheet {sheet!r} was not read: it has no column named 'question'.")
        yield from table


def _questions(records: Iterable[Record], warn: _Warn) -> list[Question]:
    questions = []
    earlier: dict[str, tuple[str, str]] = {}
    unread: dict[str, None] = {}
    for number, record in enumerate(records, 1):
        question = _question(record, number)
        if question.id in earlier and earlier[question.id][1] != record.sheet:
            # Each sheet may count from 1.
            question = replace(question, id=f"{record.sheet}-{question.id}")
        if question.id in earlier:
            raise record.error(
                f"repeats the id {question.id!r} of {earlier[question.id][0]}: give each its own."
            )
        earlier[question.id] = record.place, record.sheet
        questions.append(question)
        if record.in_table or not record.key(ANSWERS):
            unread |= dict.fromkeys(_unread(record))
    if unread:
        names = ", ".join(repr(name[:40].strip()) for name in list(unread)[:12])
        warn(f"these columns were not read: {names}{' and more' * (len(unread) > 12)}.")
    return questions


def _unread(record: Record) -> Iterator[str]:
    for key, value in record.fields.items():
        name = folded(key)
        # pandas writes its index as a first column without a name.
        if value and name not in (*_READ, "column1") and not _NUMBERED_ANSWER.fullmatch(name):
            yield key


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
        support=_distinct(support_of(record)),
        kind="unanswerable" if kind.lower() == "unanswerable" else kind or None,
        # Other tools keep objects under this name, which say nothing of a topic.
        source=None if isinstance(record.get(SOURCE), list | dict) else record.text(SOURCE) or None,
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, texts))))
