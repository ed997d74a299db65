"""The step to name a collection, add files to it, and see how they were cut up."""

from contextlib import suppress
from dataclasses import astuple
from functools import partial

import gradio as gr

from skillrag.corpus.store import collection_names, open_collection
from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.chunks import DEFAULT_CHUNKING, Chunking
from skillrag.retrieval.language import language_notice
from skillrag.settings import checked_question
from skillrag.storage.home import STARTER, checked_name
from skillrag.study.deleting import delete_and_set_aside
from skillrag.ui.display.rendering import render
from skillrag.ui.tabs.data import uploads
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.uploads import Upload
from skillrag.ui.tabs.data.views import DataViews, Updates, paged

_FILES_SHOWN = 10
_CHUNKS_SHOWN = 6
_HITS = 30


def add_step(views: DataViews) -> None:
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            views.name.render()
            views.view("collections", "documents", _collections)
            _add_chunking(views)
        with gr.Column(scale=3, min_width=300):
            views.html("drop-documents", render("data/drop_documents", limits=limits))
    views.view("indexed", "documents", lambda state: _outcome(state, views))
    with gr.Row(elem_id="data-browser"):
        with gr.Column(scale=2, min_width=300):
            views.view("files", "documents", _files)
        with gr.Column(scale=3, min_width=300):
            query = gr.Textbox(
                label="Search the chunks", placeholder="Words from your documents", max_lines=1
            )
            views.view("chunks", "documents", _chunks)

    def choose(state: DataTabState, *, key: str) -> Updates:
        state.typed_name = checked_name(key, "collection")
        return {views.name: state.name}

    def browse(state: DataTabState, *, key: str) -> Updates:
        state.file, state.query, state.first["chunks"] = key, "", 0
        return {query: ""}

    views.outputs.append(query)
    views.on(query.change, _search, query)
    views.actions(
        collection=choose,
        browse=browse,
        add_documents=_add,
        read_again=_read_again,
        remove_document=_remove,
        delete_collection=_delete,
    )


def _add_chunking(views: DataViews) -> None:
    with gr.Row(elem_id="data-chunking"):
        size, overlap = (
            gr.Number(value, label=f"{name}, bytes", precision=0, step=20, min_width=110)
            for name, value in (
                ("Chunk size", DEFAULT_CHUNKING.size),
                ("Overlap", DEFAULT_CHUNKING.overlap),
            )
        )
    views.view("rechunk", "documents", _rechunk)
    views.refresh(size, "documents", lambda state: _remembered(state).size)
    views.refresh(overlap, "documents", lambda state: _remembered(state).overlap)
    for field in (size, overlap):
        views.on(field.change, _choose_chunking, size, overlap)


def _choose_chunking(state: DataTabState, size: int | None, overlap: int | None) -> None:
    state.chunking = size, overlap


def _remembered(state: DataTabState) -> Chunking:
    # The step itself says what is wrong with a collection.
    with suppress(SkillRagError):
        if collection := state.collection():
            return collection.chunking
    return DEFAULT_CHUNKING


def _rechunk(state: DataTabState) -> str:
    pairs = zip(state.chunking, astuple(_remembered(state)), strict=True)
    differs = any(chosen not in (None, now) for chosen, now in pairs)
    return render("data/rechunk", differs=differs, exists=state.name in collection_names()[1:])


def _read_again(state: DataTabState) -> None:
    state.check_idle("index")
    uploads.check_changeable(state.name)
    work = partial(uploads.read_again, state.name, state.chunking)
    state.start("index", state.name, "Looking for changes", work)


def _add(state: DataTabState, *, files: list[Upload], whole_folders: bool = False) -> None:
    state.check_idle("index")
    uploads.check_changeable(state.name)
    if not files:
        raise SkillRagError("There are no files in that, apart from hidden ones.")
    if len(files) > limits.FILES:
        raise SkillRagError(f"That is more than {limits.FILES:,} files: choose a smaller folder.")
    work = partial(
        uploads.add, state.name, files, chunking=state.chunking, whole_folders=whole_folders
    )
    state.start("index", state.name, "Copying", work)


def _remove(state: DataTabState, *, key: str) -> None:
    state.check_idle("index")
    uploads.check_changeable(state.name)
    if key not in open_collection(state.name).files():
        raise SkillRagError(f"The collection {state.name!r} has no file {key!r}.")
    state.start("index", state.name, f"Removing {key}", partial(uploads.remove, state.name, key))


def _delete(state: DataTabState, *, key: str) -> None:
    state.check_idle("index")
    delete_and_set_aside(key)
    state.tasks.pop("index", None)
    state.ran, state.requested = "", (None, "")


def _search(state: DataTabState, query: str | None) -> None:
    state.query = checked_question(query) if query and query.strip() else ""
    state.first["chunks"] = 0


def _collections(state: DataTabState) -> str:
    names = collection_names()
    deletable = state.name in names and state.name != STARTER
    return render("data/collections", names=names, chosen=state.name, deletable=deletable)


def _outcome(state: DataTabState, views: DataViews) -> str:
    task = state.task("index", checked_name(state.name, "collection"))
    collection, runtime = state.collection(), views.context.service.runtime
    notice = collection and runtime and language_notice(collection, runtime.model.info.name)
    return render(
        "data/indexed", task=task, notice=notice, outdated=collection and collection.outdated()
    )


def _files(state: DataTabState) -> str:
    collection = state.collection()
    files = collection.files() if collection else {}
    page = paged(state, "files", list(files.items()), _FILES_SHOWN)
    return render(
        "data/files",
        page=page,
        shown=None if state.query else _file_shown(state, files),
        unread=collection.unread() if collection else {},
        changeable=state.name != STARTER,
        uploaded={label for label, _ in page.items if uploads.uploaded_copy(state.name, label)},
    )


def _chunks(state: DataTabState) -> str:
    if (collection := state.collection()) is None:
        return ""
    file = _file_shown(state, collection.files())
    hits = collection.search(state.query, _HITS) if state.query else collection.passages_of(file)
    page = paged(state, "chunks", hits, _CHUNKS_SHOWN)
    unread = [] if state.query else collection.unread().get(file, [])
    return render("data/chunks", page=page, file=file, query=state.query, unread=unread)


def _file_shown(state: DataTabState, files: dict[str, int]) -> str:
    return state.file if state.file in files else next(iter(files), "")
