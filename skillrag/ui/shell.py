"""What the tabs share: the model, the study on show, and the way to open a trajectory."""

import uuid
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from skillrag.settings import Settings
from skillrag.ui.host import Host

# No limit and no discarded clicks: the engine batches questions, and a new turn ends the last.
ACTION: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "concurrency_limit": None,
    "trigger_mode": "multiple",
}


@dataclass(frozen=True)
class Opened:
    """A recorded trajectory that a tab asks the page to show."""

    study: str
    question_id: str
    run: str = "skill"
    click: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Differs every time, so that opening the same one again still counts as a change."""


@dataclass(frozen=True)
class Shell:
    page: gr.Blocks
    host: Host
    settings: Settings
    """Those that the server was started with."""
    tabs: gr.Tabs
    study: gr.Dropdown
    """The study that every tab shows."""
    opened: gr.State
    """Write an `Opened` here, and the trajectory tab comes forward with it."""
