"""Where the app listens, whom it answers, and that it calls nobody."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from skillrag.errors import SkillRagError
from skillrag.ui.server.address import Address
from skillrag.ui.server.routes import RouteGuard
from tests.scripted import knows, runtime_of, script
from tests.ui.visitor import free_port

# Runs app.py, and stops and reports any attempt to look up or reach another host.
WATCHED = """
import runpy, sys

def watch(event, arguments):
    host = {"socket.getaddrinfo": lambda: arguments[0], "socket.connect": lambda: arguments[1][0]}
    if event in host and host[event]() not in ("127.0.0.1", "localhost"):
        print("called out:", arguments, flush=True)
        raise OSError("not in this test")

sys.addaudithook(watch)
runpy.run_path("app.py", run_name="__main__")
"""


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("SPACE_ID", "PORT", "GRADIO_SERVER_NAME", "GRADIO_SERVER_PORT"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("flags", "environment", "chosen", "public"),
    [
        ((None, None), {}, ("127.0.0.1", None), False),
        ((None, None), {"PORT": "8080"}, ("127.0.0.1", 8080), False),
        (("localhost", 9000), {"PORT": "8080"}, ("localhost", 9000), False),
        (("::1", None), {}, ("[::1]", None), False),
        (("0.0.0.0", None), {}, ("0.0.0.0", None), True),
        (("box.example", None), {}, ("box.example", None), True),
        ((None, None), {"GRADIO_SERVER_NAME": "0.0.0.0"}, ("0.0.0.0", None), True),
        ((None, None), {"SPACE_ID": "me/app"}, ("0.0.0.0", None), True),
        (("127.0.0.1", None), {"SPACE_ID": "me/app"}, ("127.0.0.1", None), True),
    ],
)
def test_any_address_but_loopback_is_public(monkeypatch, flags, environment, chosen, public):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    address = Address.chosen(*flags)
    assert (address, address.open_to_others) == (Address(*chosen), public)


@pytest.mark.parametrize("port", ["http", "0", "70000", "-1"])
def test_a_bad_port_is_named(monkeypatch, port):
    monkeypatch.setenv("PORT", port)
    with pytest.raises(SkillRagError, match=f"from 1 to 65535, not '{port}'"):
        Address.chosen(None, None)


def test_the_owners_server_answers_only_its_own_machine(serve):
    url, _ = serve(lambda *_: runtime_of(None))
    assert httpx.get(f"{url}config", headers={"Origin": url.rstrip("/")}).status_code == 200
    for name, value in {
        "Host": "box.example",
        "Origin": "https://box.example",
        "X-Forwarded-For": "192.0.2.1",
    }.items():
        refused = httpx.get(f"{url}config", headers={name: value})
        assert (refused.status_code, "--public" in refused.text) == (403, True)


def test_the_page_asks_for_its_password_alone_and_signs_out(serve, new_page, monkeypatch):
    monkeypatch.setenv("SPACE_HOST", "me-app.hf.space")
    url, _ = serve(lambda *_: runtime_of(script(knows("", "yes"))), password="sesame")
    page = new_page(url)
    expect(page.get_by_role("link")).to_have_attribute("href", "https://me-app.hf.space")
    page.get_by_role("button", name="Login").click()
    expect(page.get_by_text("Incorrect Credentials")).to_be_visible()
    page.get_by_label("password").fill("sesame")
    page.get_by_role("button", name="Login").click()
    expect(page.locator(".sr-map .point").first).to_be_visible()
    page.locator("#question input").fill("Am I in?")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#run .sr-answer")).to_have_text("yes")

    with httpx.Client(base_url=url) as other:
        assert other.post("login", data={"password": "sesam"}).status_code == 400
        assert other.post("login", data={"password": "sesame"}).status_code == 200
        page.get_by_role("link", name="Sign out").click()
        expect(page.get_by_label("password")).to_be_visible()
        assert other.get("config").status_code == 200


def test_on_a_space_app_py_is_public_honours_port_and_calls_nobody(new_page, tmp_path):
    port = free_port()
    space = {"SYSTEM": "spaces", "SPACE_ID": "me/app", "GRADIO_SERVER_NAME": "127.0.0.1"}
    inherited = {name: it for name, it in os.environ.items() if not name.startswith("GRADIO_")}
    with subprocess.Popen(
        [sys.executable, "-c", WATCHED, "--model", str(tmp_path / "absent")],
        cwd=Path(__file__).parents[2],
        env=inherited | space | {"PORT": str(port)},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            assert server.stdout.readline().startswith("Public mode. Collections: starter.")
            for line in server.stdout:
                assert "called out" not in line
                if line.startswith("Skill-RAG is at"):
                    break
            # A Space shows the app in a frame.
            tab = new_page(f"http://127.0.0.1:{port}/theme.css")
            tab.set_content('<iframe src="/" width="1400" height="950"></iframe>')
            page = tab.frame_locator("iframe")
            expect(page.locator("#limits")).to_contain_text("1,000 characters")
            expect(page.get_by_role("tab")).to_have_text(["Ask", "Atlas", "Trajectory", "Analysis"])
            expect(page.locator("#status [role=alert]")).to_contain_text("Its log has the cause")
            page.get_by_role("tab", name="Atlas").click()
            expect(page.locator(".at-count")).to_contain_text("failures")
            tab.close()
        finally:
            server.kill()
        assert "called out" not in server.stdout.read()


def test_it_starts_on_a_machine_that_is_slow_to_serve_the_page(serve, monkeypatch):
    call = RouteGuard.__call__

    async def slow(guard, scope, *channels):
        if scope.get("path") == "/":
            await asyncio.sleep(4)
        await call(guard, scope, *channels)

    monkeypatch.setattr(RouteGuard, "__call__", slow)
    url, _ = serve(lambda *_: runtime_of(script(knows("never", ""))))
    assert "Skill-RAG" in httpx.get(url, timeout=120, trust_env=False).text
