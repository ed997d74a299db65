"""The page's controls for how a question is run."""

from dataclasses import replace
from typing import Any

import gradio as gr

from skillrag.home import STARTER
from skillrag.retrieval.store import collection_names
from skillrag.settings import MAX_K, MAX_ROUNDS, METHODS, RETRIEVERS, ROUTERS, Settings

_CALIBRATED = "as calibrated"


class SettingsForm:
    def __init__(self, start: Settings) -> None:
        self._start = start
        with gr.Row():
            self.collection = gr.Dropdown(collection_names(), value=STARTER, label="Collection")
            self.method = gr.Dropdown(list(METHODS), value="skill", label="Method")
            self._fields: dict[str, Any] = {
                "retriever": gr.Dropdown(list(RETRIEVERS), label="Retriever"),
                "router": gr.Dropdown([_CALIBRATED, *ROUTERS], label="Router"),
                "prober": gr.Dropdown(
                    [("states and token probability", "full"), ("states alone", "states")],
                    label="Prober",
                ),
            }
        with gr.Row(equal_height=True):
            self._fields["k"] = gr.Slider(1, MAX_K, step=1, label="Passages per round")
            self._fields["rounds"] = gr.Slider(1, MAX_ROUNDS, step=1, label="Retrieval rounds")
            with gr.Column(scale=0, min_width=190):
                paper = gr.Button("The paper's settings", size="sm")
                usual = gr.Button("Default settings", size="sm")
        fields = list(self._fields.values())
        for field, value in zip(fields, self._values(start), strict=True):
            field.value = value
        for button, settings in {paper: Settings.preset("paper"), usual: Settings()}.items():
            button.click(
                lambda it=settings: self._values(it), None, fields, api_visibility="private"
            )

    @property
    def inputs(self) -> set[Any]:
        return {self.collection, self.method, *self._fields.values()}

    def settings(self, values: dict[Any, Any]) -> Settings:
        chosen = {name: values[field] for name, field in self._fields.items()}
        if chosen["router"] == _CALIBRATED:
            chosen["router"] = None
        return replace(self._start, **chosen)

    def _values(self, settings: Settings) -> list[Any]:
        return [getattr(settings, name) or _CALIBRATED for name in self._fields]
