"""The page's controls for how a question is run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gradio as gr

from skillrag.loop.methods import METHODS
from skillrag.settings import ENCODERS, ROUTERS, Settings
from skillrag.ui.bridge import ACTION, UNCHANGED, refusing
from skillrag.ui.server.access import Access
from skillrag.ui.shared.context import titled
from skillrag.ui.shared.retriever_status import RetrieverChoice, statuses

_CALIBRATED = "as calibrated"
_RERANKERS = {False: "none", True: "cross-encoder"}
_LISTED = 1_000
_LISTED_VALUES = 50
_RETRIEVAL = ("retriever", "rerank", "encoder", "files", "where")
_ANSWERS = [("a few words", "short"), ("in full, with steps or code", "full")]
_INFO = {
    "collection": "The documents to search.",
    "method": "Skill-RAG, or a rival to it.",
    "answers": "How much the model writes.",
    "router": "What picks the repair.",
    "prober": "What confidence is read from.",
    "retriever": "How passages are found.",
    "rerank": "A slower, closer second look.",
    "encoder": "For searches by meaning.",
    "files": "Search only these.",
    "where": "Search only what matches.",
    "k": "How many new passages each search adds.",
    "rounds": "How often it may search before it gives up.",
}


class SettingsForm:
    def __init__(self, start: Settings, access: Access) -> None:
        self._start, self._access = start, access
        with gr.Row():
            self.collection = gr.Dropdown(
                titled(access.collection_names()),
                value=access.default_collection,
                label="Collection",
                info=_INFO["collection"],
            )
            methods = [(f"{method.title} ({name})", name) for name, method in METHODS.items()]
            self.method = gr.Dropdown(methods, value="skill", label="Method", info=_INFO["method"])
            self._fields: dict[str, Any] = {
                "answers": gr.Dropdown(_ANSWERS, label="Answers"),
                "router": gr.Dropdown([_CALIBRATED, *ROUTERS], label="Router"),
                "prober": gr.Dropdown(
                    [("states and token probability", "full"), ("states alone", "states")],
                    label="Prober",
                ),
            }
        self._add_retrieval()
        with gr.Row(equal_height=True):
            self._fields["k"] = gr.Slider(1, access.max_k, step=1, label="Passages per round")
            self._fields["rounds"] = gr.Slider(
                1, access.max_rounds, step=1, label="Retrieval rounds"
            )
            with gr.Column(scale=0, min_width=190):
                paper = gr.Button("The paper's settings", size="sm")
                usual = gr.Button("Default settings", size="sm")
        fields = list(self._fields.values())
        for (name, field), value in zip(self._fields.items(), self._values(start), strict=True):
            field.value, field.info = value, _INFO.get(name)
        for button, settings in {paper: Settings.preset("paper"), usual: Settings()}.items():
            offered = replace(settings, encoder=start.encoder) if access.public else settings
            button.click(lambda it=offered: self._values(it), None, fields, **ACTION)

    @property
    def inputs(self) -> set[Any]:
        return {self.collection, self.method, *self._fields.values()}

    def settings(self, values: dict[Any, Any]) -> Settings:
        chosen = {name: values[field] for name, field in self._fields.items()}
        return replace(self._start, **_parsed(chosen))

    def _add_retrieval(self) -> None:
        fields, access = self._fields, self._access
        with gr.Row():
            fields["retriever"] = gr.Dropdown(list(access.retrievers), label="Retriever")
            fields["rerank"] = gr.Dropdown(
                list(_RERANKERS.values()), label="Reranking", visible=access.reranks
            )
            # Only the command line can name another model.
            encoders = list(dict.fromkeys([*ENCODERS, self._start.encoder]))
            fields["encoder"] = gr.Dropdown(encoders, label="Encoder")
            fields["files"] = gr.Dropdown(
                [], multiselect=True, allow_custom_value=True, label="Files (all if empty)"
            )
            fields["where"] = gr.Dropdown(
                [], multiselect=True, allow_custom_value=True, label="Metadata (key=value)"
            )
        status = gr.HTML(apply_default_css=False, elem_classes="sr-retriever-status")
        for name, is_shown in self._local_only(access.default_collection).items():
            fields[name].visible = is_shown
        local = [fields[name] for name in self._local_only("")]
        self.collection.change(self._controls_for, self.collection, local, **ACTION)
        changes = [self.collection.change, *(fields[name].change for name in _RETRIEVAL)]
        inputs = [
            gr.State(RetrieverChoice()),
            self.collection,
            *(fields[name] for name in _RETRIEVAL),
        ]
        gr.on(changes, self._status, inputs, status, **ACTION)

    def _status(self, choice: RetrieverChoice, collection: str, *chosen: Any) -> Iterator[str]:
        with refusing(self._access):
            settings = replace(self._start, **_parsed(dict(zip(_RETRIEVAL, chosen, strict=True))))
        # A later choice may overtake this one before its first line.
        yield UNCHANGED
        yield from statuses(choice, self._access, collection, settings)

    def _local_only(self, collection: str) -> dict[str, bool]:
        """The controls that the owner's own retriever has no use for, and whether each shows."""
        local = bool(collection)
        encoder = local and not self._access.public
        return {"retriever": local, "encoder": encoder, "files": local, "where": local}

    def _controls_for(self, name: str) -> list[Any]:
        with refusing(self._access):
            collection = self._access.collection(name)
            listed = list(collection.files()), collection.metadata().conditions(_LISTED_VALUES)
        # Any other file, folder or condition can be typed.
        files, where = ({"choices": choices[:_LISTED], "value": []} for choices in listed)
        more: dict[str, dict[str, Any]] = {"files": files, "where": where}
        shown = self._local_only(name).items()
        return [gr.update(visible=is_shown, **more.get(it, {})) for it, is_shown in shown]

    def _values(self, settings: Settings) -> list[Any]:
        shown = {
            "router": settings.router or _CALIBRATED,
            "rerank": _RERANKERS[settings.rerank],
            "files": list(settings.files),
            "where": list(settings.where),
        }
        return [shown.get(name, getattr(settings, name)) for name in self._fields]


def _parsed(shown: dict[str, Any]) -> dict[str, Any]:
    """The controls' values as `Settings` takes them."""
    lists = {name: shown[name] or () for name in ("files", "where")}
    values = shown | lists | {"rerank": shown["rerank"] == _RERANKERS[True]}
    return values | {"router": None} if shown.get("router") == _CALIBRATED else values
