"""From logs, documents or a running pipeline to why answers fail, and whether a change helped."""

from contextlib import suppress

import gradio as gr
from pydantic import NonNegativeInt

from skillrag.errors import SkillRagError
from skillrag.settings import check_choice
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.context import AppContext
from skillrag.ui.tabs.data import (
    causes,
    comparing,
    documents,
    logs,
    pipeline,
    questions,
    retrieval,
    studies,
)
from skillrag.ui.tabs.data.state import STARTS, STEPS, DataTabState
from skillrag.ui.tabs.data.views import DataViews


def add_tab(context: AppContext) -> None:
    # Every step stays mounted, and the style sheet shows the one that the step bar points at.
    with gr.Column(elem_id="your-data"):
        views = DataViews(context)
        views.view("steps", None, _step_bar)
        views.actions(start=_start, go=_go, page=_page, stop=_stop)
        modules = (logs, documents, pipeline, questions, retrieval, studies, causes, comparing)
        for step, module in zip(STEPS, modules, strict=True):
            with gr.Column(elem_id=f"step-{step}", elem_classes="sd-step"):
                module.add_step(views)
        views.view("next", None, lambda it: render("data/next", steps=it.steps, step=it.step))
        views.connect()


def _start(state: DataTabState, *, key: str) -> None:
    check_choice("start", key, tuple(STARTS))
    state.has = state.step = key


def _go(state: DataTabState, *, key: str) -> None:
    check_choice("step", key, tuple(STEPS))
    state.step = key


def _page(state: DataTabState, *, key: str, first: NonNegativeInt) -> None:
    state.first[key] = first


def _stop(state: DataTabState, *, key: str) -> None:
    state.stop(key)


def _step_bar(state: DataTabState) -> str:
    done = {}
    # The step itself says what is wrong with a collection; the way to the others must stay.
    with suppress(SkillRagError):
        if (collection := state.collection()) and collection is state.external:
            done["pipeline"] = "Connected"
        elif collection:
            done["documents"] = f"{state.name}: {len(collection.passages):,} chunks"
        if (task := retrieval.comparison(state)) and task.result:
            done["retrieval"] = f"Best: {task.result.best.retriever}"
    if state.questions:
        done["questions"] = f"{len(state.questions):,} from {state.origin}"
    if state.ran:
        done["study"] = f"Ran {state.ran}"
    return render("data/steps", state=state, done=done)
