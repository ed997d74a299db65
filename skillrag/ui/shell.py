"""What the tabs share: the model, the study on show, and the way to open a trajectory."""

import html
import uuid
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import Live
from skillrag.ui.access import Access
from skillrag.ui.host import Host

# No limit and no discarded clicks: live runs have their own queue, and a new turn ends the last.
ACTION: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "concurrency_limit": None,
    "trigger_mode": "multiple",
}
# Gradio would refuse a choice that is no longer listed, which is just what `relisted` mends.
RELISTING = ACTION | {"preprocess": False}


def relisted(names: list[str], chosen: object) -> Any:
    """For a list of studies or collections. If the chosen one is gone, the starter stands in."""
    return gr.update(choices=names) if chosen in names else gr.update(choices=names, value=STARTER)


def refusal(access: Access, error: Exception) -> gr.Error:
    """To raise from an event. Gradio draws its message as HTML."""
    return gr.Error(html.escape(access.explain(error)), print_exception=False)


@dataclass(frozen=True)
class Opened:
    """A trajectory that a tab asks the page to show."""

    study: str
    question_id: str = ""
    run: str = "skill"
    live: Live | None = field(default=None, repr=False)
    """Shown in place of a recorded run."""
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
