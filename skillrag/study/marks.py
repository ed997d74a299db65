"""What a user says about answers and passages, kept by collection and question text."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from skillrag.errors import SkillRagError
from skillrag.grading.refusals import REFUSAL, is_refusal
from skillrag.grading.verdicts import answer_key, final_answer
from skillrag.ingest.logs.answers import MAX_ANSWER_CHARACTERS, MAX_QUESTION_CHARACTERS
from skillrag.storage.database import Database
from skillrag.storage.home import checked_name, home
from skillrag.study.store import Study
from skillrag.trace import Question, Trace

FORMAT = 1
# A withdrawn mark stays as a row whose verdict is NULL, so `serial` only ever grows.
_SCHEMA = """
CREATE TABLE marks (serial INTEGER PRIMARY KEY AUTOINCREMENT, collection TEXT NOT NULL,
    question_key TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
    question TEXT NOT NULL, value TEXT NOT NULL, verdict INTEGER,
    UNIQUE (collection, question_key, kind, key))
"""


@dataclass(frozen=True)
class Mark:
    question: str
    kind: Literal["answer", "support"]
    value: str
    """An answer, which may be a refusal, or a passage's id."""
    verdict: bool
    """The answer is right, or the passage is support."""


def mark_answer(collection_name: str, question_text: str, answer: str, right: bool | None) -> None:
    """None withdraws the mark."""
    answer = " ".join(_checked(answer, "answer").split())
    if right and not answer:
        raise SkillRagError("A blank answer cannot be marked right.")
    _put(collection_name, question_text, "answer", answer, right)


def mark_refusal(collection_name: str, question_text: str, right: bool | None) -> None:
    """Right makes the question unanswerable, and wrong makes it answerable."""
    mark_answer(collection_name, question_text, REFUSAL, right)


def mark_run(collection_name: str, trace: Trace, right: bool | None) -> None:
    """Marks the run's answer, or its refusal if it declined: never its untrusted guess."""
    mark_answer(collection_name, trace.question, final_answer(trace), right)


def mark_support(
    collection_name: str, question_text: str, passage_id: str, on: bool | None
) -> None:
    """False also overrules support given in a file of questions. None withdraws the mark."""
    if not _checked(passage_id, "passage id").strip():
        raise SkillRagError("The passage id is blank.")
    _put(collection_name, question_text, "support", passage_id, on)


def clear_marks(collection_name: str, question_text: str) -> None:
    for mark in marks_of(collection_name, question_text):
        withdraw = mark_answer if mark.kind == "answer" else mark_support
        withdraw(collection_name, question_text, mark.value, None)


def move_marks(collection_name: str, new_name: str) -> None:
    database = _database()
    if database.path.exists():
        with database.transaction() as connection:
            query = "UPDATE marks SET collection = ? WHERE collection = ?"
            connection.execute(query, [checked_name(new_name, "collection"), collection_name])


def marks_of(collection_name: str, question_text: str | None = None) -> list[Mark]:
    """On one question or on all, oldest first."""
    rows = _select(
        "SELECT question, kind, value, verdict FROM marks "
        "WHERE collection = ? AND verdict IS NOT NULL ORDER BY serial",
        collection_name,
    )
    return [
        Mark(question, kind, value, bool(verdict))
        for question, kind, value, verdict in rows
        if question_text is None or _question_key(question) == _question_key(question_text)
    ]


def with_marks(questions: Iterable[Question], collection_name: str) -> list[Question]:
    by_question = defaultdict(list)
    for mark in marks_of(collection_name):
        by_question[_question_key(mark.question)].append(mark)
    return [_marked(each, by_question[_question_key(each.question)]) for each in questions]


def marked_questions(collection_name: str) -> list[Question]:
    """Every question that marks say something about, with nothing but its marks."""
    texts = {_question_key(mark.question): mark.question for mark in marks_of(collection_name)}
    bare = [
        Question(f"marked-{hashlib.sha256(key.encode()).hexdigest()[:8]}", text)
        for key, text in texts.items()
    ]
    marked = with_marks(bare, collection_name)
    return [each for each in marked if each.gradable or each.support or each.wrong_answers]


def marks_version(collection_name: str) -> int:
    """Changes with any mark."""
    rows = _select("SELECT max(serial) FROM marks WHERE collection = ?", collection_name)
    return int(rows[0][0] or 0) if rows else 0


def _marked(question: Question, marks: list[Mark]) -> Question:
    if not marks:
        return question

    def said(kind: str, verdict: bool) -> list[str]:
        return [mark.value for mark in marks if (mark.kind, mark.verdict) == (kind, verdict)]

    judged = {answer_key(mark.value) for mark in marks if mark.kind == "answer"}

    def unjudged(answers: tuple[str, ...]) -> list[str]:
        return [answer for answer in answers if answer_key(answer) not in judged]

    # A passage marked as no support leaves the alternatives to it standing.
    barred = said("support", False)
    groups = [
        kept
        for any_of in question.support_groups
        if (kept := tuple(it for it in any_of if it not in barred))
    ]
    given = [it for it in question.support if it not in barred]
    heirs = [any_of[0] for any_of in groups if set(any_of).isdisjoint(given)]
    # A refusal is no reference for other answers: it says whether the question has one.
    right = [answer for answer in said("answer", True) if not is_refusal(answer)]
    kind = question.kind
    if any(map(is_refusal, said("answer", True))):
        kind = "unanswerable"
    elif question.unanswerable and (right or any(map(is_refusal, said("answer", False)))):
        kind = None
    return replace(
        question,
        answers=(*unjudged(question.answers), *right),
        wrong_answers=(*unjudged(question.wrong_answers), *said("answer", False)),
        support=tuple(dict.fromkeys([*given, *heirs, *said("support", True)])),
        alternatives=tuple(any_of for any_of in groups if len(any_of) > 1),
        kind=kind,
    )


def _put(collection: str, question: str, kind: str, value: str, verdict: bool | None) -> None:
    # Studies that have no collection share the empty name.
    if collection:
        checked_name(collection, "collection")
    if not (question := " ".join(_checked(question, "question", MAX_QUESTION_CHARACTERS).split())):
        raise SkillRagError("The question is blank.")
    place, key = [collection, _question_key(question), kind], _key(kind, value)
    database = _database()
    database.create(_SCHEMA)
    with database.transaction() as connection:
        # Version 0.1.0 keyed an answer without its punctuation, so rows are found by value.
        rows = connection.execute(
            "SELECT serial, value FROM marks WHERE (collection, question_key, kind) = (?, ?, ?)",
            place,
        )
        earlier = [(serial,) for serial, old in rows.fetchall() if _key(kind, old) == key]
        connection.executemany("DELETE FROM marks WHERE serial = ?", earlier)
        connection.execute(
            "REPLACE INTO marks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            [*place, key, question, value, verdict],
        )


def _key(kind: str, value: str) -> str:
    # The prefix keeps "15" from replacing the row that version 0.1.0 keyed so for "1.5".
    return f"answer: {answer_key(value)}" if kind == "answer" else value


def _select(query: str, collection: str) -> list[Any]:
    database = _database()
    if not database.path.exists():
        return []
    with database.transaction() as connection:
        return connection.execute(query, [collection]).fetchall()


def _database() -> Database:
    return Database(home() / "marks.sqlite", "The store of marks", FORMAT)


def _question_key(text: str) -> str:
    return " ".join(text.casefold().rstrip("?？. \t\n").split())


def _checked(text: str, what: str, most: int = MAX_ANSWER_CHARACTERS) -> str:
    if len(text) > most:
        raise SkillRagError(f"The {what} has {len(text):,} characters; the limit is {most:,}.")
    return text.encode(errors="replace").decode()


def marked_questions_of(study: Study) -> list[Question]:
    return with_marks(study.questions(), study.setup.collection)
