"""The step for questions: from a file, pasted, drafted, or taken from marks or an earlier study."""

from collections.abc import Sequence

import gradio as gr

from skillrag.corpus.collection import Collection
from skillrag.datasets import starter
from skillrag.ingest.questions import pasted_questions
from skillrag.storage.home import STARTER
from skillrag.study.drafting.drafter import MODEL_WRITTEN, MOST
from skillrag.study.marks import marked_questions, with_marks
from skillrag.study.store import Study
from skillrag.trace import Question
from skillrag.ui.display.rendering import render
from skillrag.ui.tabs.data import editing
from skillrag.ui.tabs.data.plans import study_progress
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.uploads import Upload, questions_in
from skillrag.ui.tabs.data.views import DataViews, paged

_SHOWN = 10


def add_step(views: DataViews) -> None:
    with gr.Row(equal_height=True):
        with gr.Column(min_width=280):
            views.html("drop-questions", render("data/drop_questions"))
        with gr.Column(min_width=280):
            views.pasted.render()
            use = gr.Button("Use these questions", size="md", scale=0)
        with gr.Column(min_width=280, elem_id="data-drafting"):
            views.view("draft", "questions", _drafting)
    editing.add_actions(views)
    views.view("questions", "questions", _preview)
    views.on(use.click, _paste, views.pasted)
    views.actions(
        add_questions=_upload,
        marked_questions=_from_marks,
        study_questions=_from_study,
    )


def resolved(state: DataTabState, collection: Collection) -> tuple[list[Question], list[str]]:
    """The questions with passage ids for support, and what could not be matched."""
    key = (state.questions, collection.digest)
    if state.resolved[0] != key:
        notices: list[str] = []
        state.resolved = key, collection.resolved(state.questions, notices.append), notices
    return state.resolved[1:]


def _upload(state: DataTabState, *, files: list[Upload]) -> None:
    unread: list[str] = []
    questions = questions_in(*files, warn=unread.append)
    _take(state, questions, files[0].name.partition("/")[0], unread)


def _paste(state: DataTabState, text: str | None) -> None:
    unread: list[str] = []
    _take(state, pasted_questions(text or "", unread.append), "the pasted text", unread)


def _from_marks(state: DataTabState) -> None:
    # Marks are laid over a study when it is read, so that later ones count too.
    marked = marked_questions(state.name)
    bare = [Question(each.id, each.question) for each in marked]
    _take(state, bare, "your marks")


def _from_study(state: DataTabState, *, key: str) -> None:
    is_starter = key == STARTER
    questions = starter.questions("test") if is_starter else Study.open(key).questions()
    _take(state, questions, key)


def _take(
    state: DataTabState, questions: list[Question], origin: str, unread: Sequence[str] = ()
) -> None:
    state.unread, state.dropped, state.editing, state.drafted = list(unread), [], "", ""
    state.questions, state.origin, state.first["questions"] = questions, origin, 0


def _drafting(state: DataTabState) -> str:
    return render("data/draft", task=state.tasks.get("draft"), most=MOST)


def _preview(state: DataTabState) -> str:
    collection = state.collection()
    questions, notices = resolved(state, collection) if collection else (state.questions, [])
    questions = with_marks(questions, state.name)
    studies = [each.name for each in study_progress() if each.collection == state.name]
    return render(
        "data/questions",
        questions=questions,
        page=paged(state, "questions", questions, _SHOWN),
        state=state,
        given={each.id: each for each in state.questions},
        drafts=(MODEL_WRITTEN, editing.EDITED),
        collection=None if collection is state.external else collection,
        notices=[*state.unread, *notices],
        marked=len(marked_questions(state.name)),
        studies=[STARTER] * (state.name == STARTER) + studies,
    )
