import os
import shutil
import socket
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from skillrag.settings import Settings
from skillrag.ui.host import Host
from skillrag.ui.server import build_page, launch

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("SKILLRAG_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        missing = (
            "no Chromium found: install it, or set SKILLRAG_CHROMIUM, to run the browser tests"
        )
        pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Serve the app with a given model loader, and open it. No request may leave the machine."""
    served, problems = [], []
    context = browser.new_context(viewport={"width": 1440, "height": 1000})

    def keep_local(route):
        problems.append(route.request.url)
        route.abort()

    context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", keep_local)

    def open_page(loader):
        host = Host(loader)
        served.append(build_page(host, Settings()))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        address = launch(served[-1], port)
        host.load(None, None)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(address)
        expect(page.locator(".sr-map .point").first).to_be_visible()
        return page

    yield open_page
    context.close()
    for app in served:
        app.close()
    assert problems == []
