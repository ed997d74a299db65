"""From a folder and a few questions to the link that is broken, in five steps."""

from contextlib import suppress

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.settings import check_choice
from skillrag.ui.data import causes, documents, questions, retrieval, studies
from skillrag.ui.data.board import Board, Click
from skillrag.ui.data.desk import STEPS, Desk
from skillrag.ui.rendering import render
from skillrag.ui.shell import Shell


def add_tab(shell: Shell) -> None:
    # Every step stays mounted, and the style sheet shows the one that the step bar points at.
    with gr.Column(elem_id="your-data"):
        board = Board(shell)
        board.view("steps", None, _step_bar)
        board.actions(go=_go, look=_look, stop=_stop)
        modules = (documents, questions, retrieval, studies, causes)
        for step, module in zip(STEPS, modules, strict=True):
            with gr.Column(elem_id=f"step-{step}", elem_classes="sd-step"):
                module.add_step(board)
        board.view("next", None, lambda desk: render("data/next", steps=STEPS, step=desk.step))
    board.connect()


def _go(desk: Desk, click: Click) -> None:
    check_choice("step", click.key, tuple(STEPS))
    desk.step = click.key


def _look(desk: Desk, click: Click) -> None:
    """The tab has come into view, and marks or studies may have changed meanwhile."""
    desk.sent.clear()


def _stop(desk: Desk, click: Click) -> None:
    if click.key in desk.tasks:
        desk.tasks[click.key][1].stop()


def _step_bar(desk: Desk) -> str:
    done = {}
    # The step itself says what is wrong with a collection; the way to the others must stay.
    with suppress(SkillRagError):
        if collection := desk.collection():
            done["documents"] = f"{desk.name}: {len(collection.passages):,} chunks"
        if (task := retrieval.comparison(desk)) and task.result:
            done["retrieval"] = f"Best: {task.result.best.retriever}"
    if desk.questions:
        done["questions"] = f"{len(desk.questions):,} from {desk.origin}"
    if desk.ran:
        done["study"] = f"Ran {desk.ran}"
    return render("data/steps", steps=STEPS, desk=desk, done=done)
