"""Step 2: the questions, from a file, pasted, or taken from marks or an earlier study."""

from dataclasses import replace

import gradio as gr

from skillrag.corpus.collection import Collection
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.ingest.questions import pasted_questions
from skillrag.storage.home import STARTER
from skillrag.study.marks import marked_questions, with_marks
from skillrag.study.store import Study
from skillrag.trace import Question
from skillrag.ui.data import actions
from skillrag.ui.data.board import Board, Click, paged
from skillrag.ui.data.desk import Desk
from skillrag.ui.data.plans import standings
from skillrag.ui.rendering import render

_SHOWN = 10


def add_step(board: Board) -> None:
    with gr.Row(equal_height=True):
        with gr.Column(min_width=300):
            board.html("drop-questions", render("data/drop_questions"))
        with gr.Column(min_width=300):
            pasted = gr.Textbox(label="Or paste questions, one a line", lines=4, max_lines=8)
            use = gr.Button("Use these questions", size="md", scale=0)
    board.view("questions", "questions", _preview)
    board.on(use.click, _paste, pasted)
    board.actions(
        add_questions=_upload,
        marked_questions=_from_marks,
        study_questions=_from_study,
        page_questions=lambda desk, click: setattr(desk, "first_question", click.first),
    )


def resolved(desk: Desk, collection: Collection) -> tuple[list[Question], list[str]]:
    """The questions with passage ids for support, and what could not be matched."""
    key = (desk.questions, collection.digest)
    if desk.kept.get("resolved", (None,))[0] != key:
        notices: list[str] = []
        desk.kept["resolved"] = key, (collection.resolved(desk.questions, notices.append), notices)
    found: tuple[list[Question], list[str]] = desk.kept["resolved"][1]
    return found


def _upload(desk: Desk, click: Click) -> None:
    if len(click.files) != 1:
        raise SkillRagError("Give one file of questions.")
    _take(desk, actions.uploaded_questions(click.files[0]), click.files[0].name)


def _paste(desk: Desk, text: str | None) -> None:
    _take(desk, pasted_questions(text or ""), "the pasted text")


def _from_marks(desk: Desk, click: Click) -> None:
    # Marks are laid over a study when it is read, so that later ones count too.
    marked = marked_questions(desk.name)
    bare = [replace(each, answers=(), support=(), wrong_answers=()) for each in marked]
    _take(desk, bare, "your marks")


def _from_study(desk: Desk, click: Click) -> None:
    is_starter = click.key == STARTER
    questions = starter.questions("test") if is_starter else Study.open(click.key).questions()
    _take(desk, questions, click.key)


def _take(desk: Desk, questions: list[Question], origin: str) -> None:
    desk.questions, desk.origin, desk.first_question = questions, origin, 0


def _preview(desk: Desk) -> str:
    collection = desk.collection()
    questions, notices = resolved(desk, collection) if collection else (desk.questions, [])
    questions = with_marks(questions, desk.name)
    studies = [each.name for each in standings() if each.collection == desk.name]
    return render(
        "data/questions",
        questions=questions,
        page=paged(questions, desk.first_question, _SHOWN),
        collection=collection,
        notices=notices,
        marked=len(marked_questions(desk.name)),
        studies=[STARTER] * (desk.name == STARTER) + studies,
    )
