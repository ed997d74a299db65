"""Builds the page and serves it."""

import hmac
import os
from collections.abc import Callable

import gradio as gr
from starlette.middleware import Middleware

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.ui.access import Access
from skillrag.ui.address import Address
from skillrag.ui.analysis import tab as analysis
from skillrag.ui.ask_tab import AskTab
from skillrag.ui.atlas import tab as atlas
from skillrag.ui.data import tab as data
from skillrag.ui.endpoint import add_endpoint
from skillrag.ui.host import Host
from skillrag.ui.model_panel import ModelPanel
from skillrag.ui.palette import skill_colours_css
from skillrag.ui.plotting import plotly_route
from skillrag.ui.rendering import STATIC, render
from skillrag.ui.routes import RouteGuard
from skillrag.ui.shell import Shell
from skillrag.ui.trajectory import tab as trajectory

_TABS = {
    "atlas": ("Atlas", atlas.add_tab),
    "trajectory": ("Trajectory", trajectory.add_tab),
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
# A stream holds a thread for as long as it lasts, even while it waits in the queue.
_THREADS = 100
_PENDING_EVENTS = 500
_REMEMBERED_PAGES = 500
# Uploads are copied into the home at once, so Gradio's own copies are swept hourly after a day.
_SWEEP_SECONDS = (3600, 86_400)


def build_page(host: Host, settings: Settings) -> gr.Blocks:
    os.environ.update(_GRADIO_SETTINGS)
    further_tabs = _TABS if host.access.public else _TABS | _OWNERS_TABS
    with gr.Blocks(
        title="Skill-RAG", analytics_enabled=False, fill_width=True, delete_cache=_SWEEP_SECONDS
    ) as page:
        with gr.Row():
            with gr.Column(min_width=280):
                gr.HTML(render("header"), apply_default_css=False)
            with gr.Column():
                panel = ModelPanel(host)
            study = gr.Dropdown(
                host.access.study_names(),
                value=STARTER,
                label="Study",
                scale=0,
                min_width=170,
                elem_id="study",
            )
        opened = gr.State()
        with gr.Tabs(elem_id="tabs") as tabs:
            shell = Shell(page, host, settings, tabs, study, opened)
            with gr.Tab("Ask", id="ask"):
                AskTab(shell, panel)
            for name, (title, add_tab) in further_tabs.items():
                with gr.Tab(title, id=name):
                    add_tab(shell)
        add_endpoint(shell)
    assert isinstance(page, gr.Blocks)
    page.queue(api_open=False, max_size=_PENDING_EVENTS)
    return page


def launch(
    page: gr.Blocks, access: Access, address: Address, password: str = "", browser: bool = False
) -> str:
    """Start serving in the background, and return the URL."""
    guard = Middleware(RouteGuard, public=access.public, password=bool(password))
    # Gradio's bundled semibold fonts lack most letters, so weight 600 is left to fall to bold.
    font: list[gr.themes.Font | str] = [
        gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)),
        "system-ui",
        "sans-serif",
    ]
    theme = gr.themes.Default(
        font=font, primary_hue="indigo", neutral_hue="slate", radius_size="lg"
    )
    try:
        _, url, _ = page.launch(
            server_name=address.host,
            server_port=address.port,
            app_kwargs={"routes": [plotly_route()], "middleware": [guard]},
            auth=_password_check(password) if password else None,
            auth_message="Any user name will do.",
            max_threads=_THREADS,
            state_session_capacity=_REMEMBERED_PAGES,
            inbrowser=browser,
            prevent_thread_lock=True,
            quiet=True,
            theme=theme,
            css=skill_colours_css(),
            css_paths=[
                STATIC / "style.css",
                *sorted(set(STATIC.glob("*.css")) - {STATIC / "style.css"}),
            ],
            footer_links=[],
            max_file_size=limits.DATA_BYTES,
            # Left unsaid, each of these could be switched on by the environment.
            share=False,
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            num_workers=0,
            pwa=False,
        )
    except OSError as error:
        raise SkillRagError(
            f"Cannot listen on {address.host}, port {address.port or 7860}: the port is in use "
            "(choose another with --port), or the address is not this machine's."
        ) from error
    return url


def _password_check(password: str) -> Callable[[str, str], bool]:
    wanted = password.encode(errors="replace")
    return lambda _, given: hmac.compare_digest(given.encode(errors="replace"), wanted)
