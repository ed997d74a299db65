"""From a folder and a few questions to the link that is broken, in five steps."""

from contextlib import suppress

import gradio as gr
from pydantic import NonNegativeInt

from skillrag.errors import SkillRagError
from skillrag.settings import check_choice
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.context import AppContext
from skillrag.ui.tabs.data import causes, documents, questions, retrieval, studies
from skillrag.ui.tabs.data.state import STEPS, DataTabState
from skillrag.ui.tabs.data.views import DataViews


def add_tab(context: AppContext) -> None:
    # Every step stays mounted, and the style sheet shows the one that the step bar points at.
    with gr.Column(elem_id="your-data"):
        views = DataViews(context)
        views.view("steps", None, _step_bar)
        views.actions(go=_go, look=_look, page=_page, stop=_stop)
        modules = (documents, questions, retrieval, studies, causes)
        for step, module in zip(STEPS, modules, strict=True):
            with gr.Column(elem_id=f"step-{step}", elem_classes="sd-step"):
                module.add_step(views)
        views.view("next", None, lambda state: render("data/next", steps=STEPS, step=state.step))
    views.connect()


def _go(state: DataTabState, *, key: str) -> None:
    check_choice("step", key, tuple(STEPS))
    state.step = key


def _look(state: DataTabState) -> None:
    """The tab has come into view, and marks or studies may have changed meanwhile."""
    state.sent.clear()


def _page(state: DataTabState, *, key: str, first: NonNegativeInt) -> None:
    state.first[key] = first


def _stop(state: DataTabState, *, key: str) -> None:
    state.stop(key)


def _step_bar(state: DataTabState) -> str:
    done = {}
    # The step itself says what is wrong with a collection; the way to the others must stay.
    with suppress(SkillRagError):
        if collection := state.collection():
            done["documents"] = f"{state.name}: {len(collection.passages):,} chunks"
        if (task := retrieval.comparison(state)) and task.result:
            done["retrieval"] = f"Best: {task.result.best.retriever}"
    if state.questions:
        done["questions"] = f"{len(state.questions):,} from {state.origin}"
    if state.ran:
        done["study"] = f"Ran {state.ran}"
    return render("data/steps", steps=STEPS, state=state, done=done)
