"""The step that says which retriever finds the known support, with no language model."""

from dataclasses import replace
from functools import partial

import gradio as gr

from skillrag.diagnosis.recall import COMPARED, Comparison, compare_retrievers
from skillrag.retrieval.registry import WITHOUT_ENCODER
from skillrag.settings import ENCODERS, MAX_K
from skillrag.study.marks import marks_version, with_marks
from skillrag.tasks import Task
from skillrag.ui.display.rendering import render
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.views import DataViews


def add_step(views: DataViews) -> None:
    start = views.context.settings
    with gr.Row(equal_height=True):
        k = gr.Slider(
            1, MAX_K, start.k, step=1, label="Passages taken from each search", min_width=240
        )
        encoders = list(dict.fromkeys([*ENCODERS, start.encoder]))
        encoder = gr.Radio(
            encoders, value=start.encoder, label="Language, for searches by meaning", min_width=240
        )
        with gr.Column(min_width=240):
            quick = gr.Button("Compare keyword searches", variant="primary", size="md")
            full = gr.Button("Also search by meaning", size="md")
    views.view("comparison", "retrieval", _table)

    def compare(state: DataTabState, k: int, encoder: str, retrievers: tuple[str, ...]) -> None:
        collection, settings = (
            state.ready(),
            replace(start, k=k, encoder=encoder, files=(), where=()),
        )
        state.check_idle("compare")
        questions = with_marks(state.questions, state.name)
        work = partial(compare_retrievers, collection, questions, k)
        state.compared_k, subject = k, _subject(state)
        state.start("compare", subject, "Searching", lambda it: work(it, settings, retrievers))

    views.on(quick.click, partial(compare, retrievers=WITHOUT_ENCODER), k, encoder)
    views.on(full.click, partial(compare, retrievers=COMPARED), k, encoder)


def comparison(state: DataTabState) -> Task[Comparison] | None:
    """The last one, unless the documents, questions or marks have changed since."""
    return state.task("compare", _subject(state))


def _subject(state: DataTabState) -> object:
    collection = state.collection()
    return collection and (collection.digest, state.questions, marks_version(state.name))


def _table(state: DataTabState) -> str:
    return render(
        "data/comparison",
        task=comparison(state),
        k=state.compared_k,
        total=len(state.questions),
        supported=sum(bool(each.support) for each in with_marks(state.questions, state.name)),
    )
