"""Step 1: name a collection, add files to it, and see how they were cut up."""

import gradio as gr

from skillrag.corpus.store import collection_names, delete_collection
from skillrag.ingest import limits
from skillrag.retrieval.language import language_notice
from skillrag.settings import checked_question
from skillrag.storage.home import STARTER, checked_name
from skillrag.ui.data import actions, uploads
from skillrag.ui.data.board import Board, Click, Updates, paged
from skillrag.ui.data.desk import Desk
from skillrag.ui.rendering import render

_FILES_SHOWN = 10
_CHUNKS_SHOWN = 6
_HITS = 30


def add_step(board: Board) -> None:
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            board.name.render()
            board.view("collections", "documents", _collections)
        with gr.Column(scale=3, min_width=300):
            board.html("drop-documents", render("data/drop_documents", limits=limits))
    board.view("indexed", "documents", lambda desk: _outcome(desk, board))
    with gr.Row(elem_id="data-browser"):
        with gr.Column(scale=2, min_width=300):
            board.view("files", "documents", _files)
        with gr.Column(scale=3, min_width=300):
            query = gr.Textbox(
                label="Search the chunks", placeholder="Words from your documents", max_lines=1
            )
            board.view("chunks", "documents", _chunks)

    def choose(desk: Desk, click: Click) -> Updates:
        desk.name = checked_name(click.key, "collection")
        return {board.name: desk.name}

    def browse(desk: Desk, click: Click) -> Updates:
        desk.file, desk.query, desk.first_chunk = click.key, "", 0
        return {query: ""}

    board.outputs.append(query)
    board.on(query.change, _search, query)
    board.actions(
        collection=choose,
        browse=browse,
        add_documents=_add,
        remove_document=_remove,
        delete_collection=_delete,
        page_files=lambda desk, click: setattr(desk, "first_file", click.first),
        page_chunks=lambda desk, click: setattr(desk, "first_chunk", click.first),
    )


def _add(desk: Desk, click: Click) -> None:
    desk.check_idle("index")
    desk.tasks["index"] = desk.name, actions.add_documents(desk.name, click.files)


def _remove(desk: Desk, click: Click) -> None:
    desk.check_idle("index")
    desk.tasks["index"] = desk.name, actions.remove_document(desk.name, click.key)


def _delete(desk: Desk, click: Click) -> None:
    desk.check_idle("index")
    delete_collection(click.key)
    desk.tasks.pop("index", None)


def _search(desk: Desk, query: str | None) -> None:
    desk.query = checked_question(query) if query and query.strip() else ""
    desk.first_chunk = 0


def _collections(desk: Desk) -> str:
    names = collection_names()
    deletable = desk.name in names and desk.name != STARTER
    return render("data/collections", names=names, chosen=desk.name, deletable=deletable)


def _outcome(desk: Desk, board: Board) -> str:
    task = desk.task("index", checked_name(desk.name, "collection"))
    collection, runtime = desk.collection(), board.shell.host.runtime
    notice = collection and runtime and language_notice(collection, runtime.model.info.name)
    return render("data/indexed", task=task, running=bool(task and task.running), notice=notice)


def _files(desk: Desk) -> str:
    collection = desk.collection()
    files = collection.files() if collection else {}
    page = paged(list(files.items()), desk.first_file, _FILES_SHOWN)
    return render(
        "data/files",
        page=page,
        shown=None if desk.query else _file_shown(desk, files),
        changeable=desk.name != STARTER,
        uploaded={label for label, _ in page.items if uploads.kept_copy(desk.name, label)},
    )


def _chunks(desk: Desk) -> str:
    if (collection := desk.collection()) is None:
        return ""
    file = _file_shown(desk, collection.files())
    passages = collection.search(desk.query, _HITS) if desk.query else collection.passages_of(file)
    page = paged(passages, desk.first_chunk, _CHUNKS_SHOWN)
    return render("data/chunks", page=page, file=file, query=desk.query)


def _file_shown(desk: Desk, files: dict[str, int]) -> str:
    return desk.file if desk.file in files else next(iter(files), "")
