"""Step 3: which retriever finds the known support, with no language model."""

from dataclasses import replace
from functools import partial

import gradio as gr

from skillrag.diagnosis.recall import COMPARED, Comparison
from skillrag.retrieval.registry import WITHOUT_ENCODER
from skillrag.settings import ENCODERS, MAX_K
from skillrag.study.marks import marks_version, with_marks
from skillrag.ui.data import actions
from skillrag.ui.data.board import Board
from skillrag.ui.data.desk import Desk
from skillrag.ui.data.task import Task
from skillrag.ui.rendering import render


def add_step(board: Board) -> None:
    start = board.shell.settings
    with gr.Row(equal_height=True):
        k = gr.Slider(1, MAX_K, start.k, step=1, label="Passages taken (k)", min_width=240)
        encoders = list(dict.fromkeys([*ENCODERS, start.encoder]))
        encoder = gr.Radio(encoders, value=start.encoder, label="Encoder", min_width=240)
        with gr.Column(min_width=240):
            quick = gr.Button("Compare BM25 and links", variant="primary", size="md")
            full = gr.Button("Also dense, hybrid and reranking", size="md")
    board.view("comparison", "retrieval", _table)

    def compare(desk: Desk, k: int, encoder: str, retrievers: tuple[str, ...]) -> None:
        collection, settings = desk.ready(), replace(start, k=k, encoder=encoder, files=())
        desk.check_idle("compare")
        questions = with_marks(desk.questions, desk.name)
        task = actions.compare(collection, questions, settings, retrievers)
        desk.tasks["compare"], desk.compared_k = (_subject(desk), task), k

    board.on(quick.click, partial(compare, retrievers=WITHOUT_ENCODER), k, encoder)
    board.on(full.click, partial(compare, retrievers=COMPARED), k, encoder)


def comparison(desk: Desk) -> Task[Comparison] | None:
    """The last one, unless the documents, questions or marks have changed since."""
    return desk.task("compare", _subject(desk))


def _subject(desk: Desk) -> object:
    collection = desk.collection()
    return collection and (collection.digest, desk.questions, marks_version(desk.name))


def _table(desk: Desk) -> str:
    task = comparison(desk)
    return render(
        "data/comparison",
        task=task,
        running=bool(task and task.running),
        k=desk.compared_k,
        total=len(desk.questions),
        supported=sum(bool(each.support) for each in with_marks(desk.questions, desk.name)),
    )
