"""Drafting questions with the model, and correcting or dropping any question by hand."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from skillrag.errors import SkillRagError
from skillrag.loop.runtime import Runtime
from skillrag.settings import checked_question
from skillrag.study.drafting.drafter import MODEL_WRITTEN, Drafted, draft_questions
from skillrag.study.drafting.saving import question_lines
from skillrag.tasks import Report
from skillrag.trace import Question
from skillrag.ui.tabs.data.plans import DRAFTING, check_model_free
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.views import DataViews, Updates

EDITED = f"{MODEL_WRITTEN}, edited"


def add_actions(views: DataViews) -> None:
    service = views.context.service

    def draft(state: DataTabState, *, wanted: int) -> None:
        if (task := state.tasks.get("draft")) and task.running:
            return
        if (collection := state.collection()) is None or collection is state.external:
            raise SkillRagError("Questions are drafted from documents: add some first.")
        check_model_free(service)
        # Drafts that join earlier ones should be about other text.
        seed = sum(each.source in (MODEL_WRITTEN, EDITED) for each in state.questions)

        def work(runtime: Runtime, report: Report, stopped: Callable[[], bool]) -> Drafted:
            return draft_questions(runtime.model, collection, wanted, seed, report, stopped)

        state.tasks["draft"] = service.start_study(DRAFTING, work)

    def download(state: DataTabState) -> Updates:
        return views.download("questions.jsonl", question_lines(state.questions))

    views.before_drawing(_collect_drafts)
    views.actions(
        draft=draft,
        edit_question=_edit,
        save_question=_save,
        drop_question=_drop,
        undo_drop=_undo_drop,
        download_questions=download,
    )


def _collect_drafts(state: DataTabState) -> None:
    """They join the questions that are there already, so that no edit is lost."""
    task = state.tasks.get("draft")
    if not task or task.running or not isinstance(drafted := task.result, Drafted):
        return
    del state.tasks["draft"]
    present = [*state.questions, *(question for _, question in state.dropped)]
    texts, ids = {it.question for it in present}, {it.id for it in present}
    free_ids = (id_ for number in count(1) if (id_ := f"draft-{number}") not in ids)
    new = [replace(it, id=next(free_ids)) for it in drafted.questions if it.question not in texts]
    state.origin = "the model" if state.origin in ("", "the model") else "several sources"
    state.questions, state.drafted = [*state.questions, *new], drafted.summary


def _edit(state: DataTabState, *, key: str) -> None:
    """An empty key closes the form."""
    state.editing = key


def _save(
    state: DataTabState,
    *,
    key: str,
    question: str,
    answers: str,
    support: str,
    unanswerable: bool = False,
) -> None:
    old = state.questions[at := _place(state, key)]
    if unanswerable:
        answers = support = ""
    kind = "unanswerable" if unanswerable else None if old.unanswerable else old.kind
    new = replace(
        old,
        question=checked_question(question),
        answers=_lines(answers),
        support=_lines(support),
        kind=kind,
    )
    if new != old and old.source == MODEL_WRITTEN:
        new = replace(new, source=EDITED)
    _splice(state, at, at + 1, new)


def _drop(state: DataTabState, *, key: str) -> None:
    # The second click of a double click finds it gone.
    if all(question.id != key for _, question in state.dropped):
        at = _place(state, key)
        state.dropped = [*state.dropped, (at, state.questions[at])]
        _splice(state, at, at + 1)


def _undo_drop(state: DataTabState) -> None:
    if state.dropped:
        *state.dropped, (at, question) = state.dropped
        _splice(state, at, at, question)


def _splice(state: DataTabState, start: int, end: int, *questions: Question) -> None:
    # A new list, since results are kept under the one that they were made from.
    state.questions = [*state.questions[:start], *questions, *state.questions[end:]]
    state.editing = ""


def _place(state: DataTabState, id_: str) -> int:
    for at, question in enumerate(state.questions):
        if question.id == id_:
            return at
    raise SkillRagError(f"There is no question {id_!r} any more.")


def _lines(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))
