"""Builds the page and serves it."""

import os

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.home import STARTER
from skillrag.ingest import limits
from skillrag.settings import Settings
from skillrag.study.store import study_names
from skillrag.ui.analysis import tab as analysis
from skillrag.ui.ask_tab import AskTab
from skillrag.ui.atlas import tab as atlas
from skillrag.ui.data import tab as data
from skillrag.ui.host import Host
from skillrag.ui.model_panel import ModelPanel
from skillrag.ui.palette import skill_colours_css
from skillrag.ui.rendering import STATIC, render
from skillrag.ui.shell import ACTION, Shell
from skillrag.ui.trajectory import tab as trajectory

_TABS = {
    "atlas": ("Atlas", atlas.add_tab),
    "trajectory": ("Trajectory", trajectory.add_tab),
    "analysis": ("Analysis", analysis.add_tab),
    "data": ("Your data", data.add_tab),
}
# Uploads are copied into the home at once, so Gradio's own copies are swept hourly after a day.
_SWEEP_SECONDS = (3600, 86_400)


def build_page(host: Host, settings: Settings) -> gr.Blocks:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    with gr.Blocks(
        title="Skill-RAG", analytics_enabled=False, fill_width=True, delete_cache=_SWEEP_SECONDS
    ) as page:
        with gr.Row():
            with gr.Column(min_width=280):
                gr.HTML(render("header"), apply_default_css=False)
            with gr.Column():
                panel = ModelPanel(host)
            study = gr.Dropdown(
                study_names(), value=STARTER, label="Study", scale=0, min_width=170, elem_id="study"
            )
        opened = gr.State()
        with gr.Tabs(elem_id="tabs") as tabs:
            shell = Shell(page, host, settings, tabs, study, opened)
            with gr.Tab("Ask", id="ask"):
                AskTab(shell, panel)
            for name, (title, add_tab) in _TABS.items():
                with gr.Tab(title, id=name):
                    add_tab(shell)
        page.load(lambda: gr.update(choices=study_names()), None, study, **ACTION)
    assert isinstance(page, gr.Blocks)
    return page


def launch(page: gr.Blocks, port: int | None, browser: bool = False) -> str:
    """Start serving in the background, and return the address."""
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
        _, address, _ = page.launch(
            server_name="127.0.0.1",
            server_port=port,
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
            run_history=False,
            max_file_size=limits.DATA_BYTES,
            ssr_mode=False,
        )
    except OSError as error:
        raise SkillRagError(
            f"Port {port or 7860} is in use: choose another with --port."
        ) from error
    return address


def serve(
    model: str | None, precision: str | None, settings: Settings, port: int | None, browser: bool
) -> None:
    host = Host()
    page = build_page(host, settings)
    address = launch(page, port or int(os.environ.get("PORT") or 0) or None, browser)
    print(f"Skill-RAG is at {address} (Ctrl+C stops it)", flush=True)
    host.load(model, precision)
    page.block_thread()
