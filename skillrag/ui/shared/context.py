"""What the tabs share: the model, the study on show, and the way to open a trajectory."""

from dataclasses import dataclass
from typing import Any

import gradio as gr

from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import LiveRun
from skillrag.ui.bridge import ACTION, Handler
from skillrag.ui.server.model_service import ModelService

# Gradio would refuse a choice that is no longer listed, which is just what `relisted` mends.
RELISTING = ACTION | {"preprocess": False}
_WITH_KEY = """(...values) => {
  const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
  const page = history.state?.page ?? bytes.map((it) => it.toString(16).padStart(2, "0")).join("");
  history.replaceState({ ...history.state, page }, "");
  return [...values.slice(0, -1), history.state.%s ?? ""];
}"""


def relisted(names: list[str], chosen: object) -> Any:
    """For a list of studies or collections. If the chosen one is gone, the starter stands in."""
    choices = titled(names)
    return (
        gr.update(choices=choices) if chosen in names else gr.update(choices=choices, value=STARTER)
    )


def titled(names: list[str]) -> list[tuple[str, str]]:
    return [(name or "Your retriever", name) for name in names]


# Gradio tells that a state has changed by its hash. Hashed by identity, every request counts as a
# change, even for the same run, and nothing inside a trace has to be hashable.
@dataclass(frozen=True, eq=False)
class RunToOpen:
    study: str
    question_id: str = ""
    run: str = "skill"
    live: LiveRun | None = None
    """Shown in place of a recorded run."""


@dataclass(frozen=True)
class AppContext:
    page: gr.Blocks
    service: ModelService
    settings: Settings
    """Those that the server was started with."""
    tabs: gr.Tabs
    study: gr.Dropdown
    """The study that every tab shows."""
    opened: gr.State
    """Write a `RunToOpen` here, and the trajectory tab comes forward with it."""
    history: gr.HTML
    """Sends a `visit` when the Back or Forward button leads to another address."""

    def on_load(self, handler: Handler, inputs: list[Any], outputs: Any, key: str = "page") -> None:
        """After its inputs, the handler gets a random key that outlasts a reload.

        `page` names the browser's tab, and `view` the trajectory that it showed, if any.
        """
        carrier = gr.Textbox("", visible=False)
        script = _WITH_KEY % key
        self.page.load(handler, [*inputs, carrier], outputs, js=script, **ACTION)
