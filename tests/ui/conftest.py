import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from skillrag.settings import Settings
from skillrag.ui.page import build_page
from skillrag.ui.server import background_run
from skillrag.ui.server.address import Address
from skillrag.ui.server.launch import launch
from skillrag.ui.server.model_service import ModelService
from tests.ui.visitor import free_port

# A pattern and not a function, or each of the page's requests would have to wait for this process.
_ELSEWHERE = re.compile(r"^(?!https?://127\.0\.0\.1[:/])")
_PATIENCE_MS = 120_000

expect.set_options(timeout=_PATIENCE_MS)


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
def serve(monkeypatch):
    """Serve the app on loopback with a given model loader. Returns its address and its service."""
    served = []
    # A run whose page has left must not go on into the next test.
    monkeypatch.setattr(background_run, "AWAY_SECONDS", 0)

    def start(loader, access=None, password=""):
        service = ModelService(loader, access)
        served.append(build_page(service, Settings()))
        url = launch(served[-1], service.access, Address(port=free_port()), password)
        service.load(None, None)
        return url, service

    yield start
    for app in served:
        app.close()


@pytest.fixture
def new_page(serve, browser):
    """Opens an address in a new tab. No script may fail, and no request may leave the machine."""
    problems = []
    context = browser.new_context(viewport={"width": 1440, "height": 1000})
    context.set_default_timeout(_PATIENCE_MS)

    def keep_local(route):
        problems.append(route.request.url)
        route.abort()

    context.route(_ELSEWHERE, keep_local)
    # What the page's own policy blocks never becomes a request, and counts all the same.
    context.expose_function("violated", lambda what: problems.append(what))
    context.add_init_script(
        "addEventListener('securitypolicyviolation', it => violated(it.blockedURI))"
    )

    def open_page(url):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert problems == []


@pytest.fixture
def open_app(serve, new_page):
    """Serve the app, and open it."""

    def open_app(loader, access=None):
        page = new_page(serve(loader, access)[0])
        expect(page.locator(".sr-map .point").first).to_be_visible()
        return page

    return open_app
