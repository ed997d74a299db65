"""What the tabs share: the model, the study on show, and the way to open a trajectory."""

from dataclasses import dataclass
from typing import Any

import gradio as gr

from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import LiveRun
from skillrag.ui.bridge import ACTION
from skillrag.ui.server.model_service import ModelService

# Gradio would refuse a choice that is no longer listed, which is just what `relisted` mends.
RELISTING = ACTION | {"preprocess": False}


def relisted(names: list[str], chosen: object) -> Any:
    """For a list of studies or collections. If the chosen one is gone, the starter stands in."""
    return gr.update(choices=names) if chosen in names else gr.update(choices=names, value=STARTER)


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
