"""Serves a page, behind the route guard and any password."""

import hmac
import html
import os
from collections.abc import Callable

import gradio as gr
from starlette.middleware import Middleware

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ui.display.palette import skill_colours_css
from skillrag.ui.display.rendering import STATIC
from skillrag.ui.server.access import Access
from skillrag.ui.server.address import Address
from skillrag.ui.server.routes import RouteGuard, plotly_route

# A stream holds a thread for as long as it lasts, even while it waits in the queue.
_THREADS = 100
_REMEMBERED_PAGES = 500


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
            auth_message=_sign_in_message(),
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
            # Or Gradio refuses to start when the first page takes three seconds to serve.
            _frontend=False,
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


def _sign_in_message() -> str:
    message = "Enter this server's password. The user name can stay empty."
    if not (host := os.environ.get("SPACE_HOST", "").partition(",")[0].strip()):
        return message
    # A Space's own page shows the app in a frame, where browsers may refuse its cookie.
    address = html.escape(f"https://{host}")
    link = f'<a href="{address}" target="_blank" style="text-decoration: underline">{address}</a>'
    return f"{message} If this form comes back after the right password, sign in at {link}."


def _password_check(password: str) -> Callable[[str, str], bool]:
    wanted = password.encode(errors="replace")
    return lambda _, given: hmac.compare_digest(given.encode(errors="replace"), wanted)
