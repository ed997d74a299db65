"""Builds the page: the header, the tabs and `/ask`."""

import os
from collections.abc import Callable

import gradio as gr

from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.ui import bridge
from skillrag.ui.display.rendering import render, static_text
from skillrag.ui.navigation import follow_address
from skillrag.ui.server.endpoint import add_endpoint
from skillrag.ui.server.model_service import ModelService
from skillrag.ui.shared.context import AppContext
from skillrag.ui.shared.model_panel import ModelPanel
from skillrag.ui.shared.study_view import announce_changes
from skillrag.ui.tabs.analysis import tab as analysis
from skillrag.ui.tabs.ask.tab import AskTab
from skillrag.ui.tabs.atlas import tab as atlas
from skillrag.ui.tabs.data import tab as data
from skillrag.ui.tabs.trajectory.tab import TrajectoryTab

_TABS: dict[str, tuple[str, Callable[[AppContext], object]]] = {
    "atlas": ("Atlas", atlas.add_tab),
    "trajectory": ("Trajectory", TrajectoryTab),
    "analysis": ("Analysis", analysis.add_tab),
}
# Public mode does not build these, so their events do not exist for anyone to call.
_OWNERS_TABS = {"data": ("Your data", data.add_tab)}
_GRADIO_SETTINGS = {
    "GRADIO_ANALYTICS_ENABLED": "False",
    # Even with analytics off, Gradio sums up its last 10,000 events with pandas after each one.
    "GRADIO_ANALYTICS_MAX_EVENTS": "1",
    "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(10**12),
}
_SIGN_OUT = '<a class="sr-muted" href="logout" hidden>Sign out</a>'
_PENDING_EVENTS = 500
# Uploads are copied into the home at once, so Gradio's own copies are swept hourly after a day.
_SWEEP_SECONDS = (3600, 86_400)


def build_page(service: ModelService, settings: Settings) -> gr.Blocks:
    os.environ.update(_GRADIO_SETTINGS)
    further_tabs = _TABS if service.access.public else _TABS | _OWNERS_TABS
    with gr.Blocks(
        title="Skill-RAG", analytics_enabled=False, fill_width=True, delete_cache=_SWEEP_SECONDS
    ) as page:
        with gr.Row(elem_id="header"):
            with gr.Column(min_width=280):
                script = static_text("history.js")
                history = bridge.component("", script, render("header"), study=STARTER)
            with gr.Column(min_width=200):
                panel = ModelPanel(service)
            study = gr.Dropdown(
                service.access.study_names(),
                value=STARTER,
                label="Study",
                scale=0,
                min_width=220,
                elem_id="study",
            )
            bridge.component("", static_text("sign_out.js"), _SIGN_OUT, elem_id="sign-out")
        announce_changes(study)
        opened = gr.State()
        with gr.Tabs(elem_id="tabs", overflow_behavior="wrap") as tabs:
            context = AppContext(page, service, settings, tabs, study, opened, history)
            follow_address(context, ["ask", *further_tabs])
            with gr.Tab("Ask", id="ask"):
                AskTab(context, panel)
            for name, (title, add_tab) in further_tabs.items():
                with gr.Tab(title, id=name):
                    add_tab(context)
        add_endpoint(service, settings)
    assert isinstance(page, gr.Blocks)
    page.queue(api_open=False, max_size=_PENDING_EVENTS)
    return page
