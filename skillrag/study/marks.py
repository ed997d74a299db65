"""What a user says about answers and passages, kept by collection and question text."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import answer_key
from skillrag.settings import checked_question
from skillrag.storage.database import Database
from skillrag.storage.home import checked_name, home
from skillrag.study.store import Study
from skillrag.trace import Question

FORMAT = 1
_MAX_CHARACTERS = 2000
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
    """An answer, or a passage's id."""
    verdict: bool
    """The answer is right, or the passage is support."""


def mark_answer(collection_name: str, question_text: str, answer: str, right: bool | None) -> None:
    """None withdraws the mark."""
    answer = " ".join(_checked(answer, "answer").split())
    if right and not answer:
        raise SkillRagError("A blank answer cannot be marked right.")
    _put(collection_name, question_text, "answer", answer_key(answer), answer, right)


def mark_support(
    collection_name: str, question_text: str, passage_id: str, on: bool | None
) -> None:
    """False also overrules support given in a file of questions. None withdraws the mark."""
    if not _checked(passage_id, "passage id").strip():
        raise SkillRagError("The passage id is blank.")
    _put(collection_name, question_text, "support", passage_id, passage_id, on)


def clear_marks(collection_name: str, question_text: str) -> None:
    for mark in marks_of(collection_name, question_text):
        withdraw = mark_answer if mark.kind == "answer" else mark_support
        withdraw(collection_name, question_text, mark.value, None)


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
    return [each for each in marked if each.answers or each.support or each.wrong_answers]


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

    support = dict.fromkeys([*question.support, *said("support", True)])
    right = said("answer", True)
    return replace(
        question,
        answers=(*unjudged(question.answers), *right),
        wrong_answers=(*unjudged(question.wrong_answers), *said("answer", False)),
        support=tuple(id_ for id_ in support if id_ not in said("support", False)),
        kind=None if right and question.unanswerable else question.kind,
    )


def _put(
    collection: str, question: str, kind: str, key: str, value: str, verdict: bool | None
) -> None:
    checked_name(collection, "collection")
    question = checked_question(question)
    row = [collection, _question_key(question), kind, key, question, value, verdict]
    database = _database()
    database.create(_SCHEMA)
    with database.transaction() as connection:
        connection.execute("REPLACE INTO marks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)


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


def _checked(text: str, what: str) -> str:
    if len(text) > _MAX_CHARACTERS:
        raise SkillRagError(
            f"The {what} has {len(text):,} characters; the limit is {_MAX_CHARACTERS:,}."
        )
    return text.encode(errors="replace").decode()


def marked_questions_of(study: Study) -> list[Question]:
    return with_marks(study.questions(), study.setup.collection)
