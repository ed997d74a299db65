"""Back, a reload and a stray click lose nobody's place, nor a run that is still going."""

import re
from threading import Event

import pytest
from playwright.sync_api import expect

from skillrag.corpus.store import open_collection
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.trace import Question
from skillrag.ui.server import background_run
from skillrag.ui.server.published import Published
from skillrag.ui.shared.recordings import open_recording
from tests.scripted import ScriptedModel, runtime_of, script
from tests.ui.test_trajectory import button, go, lookalike

SAY = script(lambda _: ("Answer: at last", 0.99))


@pytest.fixture
def answering(serve, monkeypatch):
    """Once it is cleared, the model takes no step until it is set again."""
    event, step = Event(), ScriptedModel.step
    event.set()
    monkeypatch.setattr(ScriptedModel, "step", lambda model: event.wait(0.02) and step(model))
    monkeypatch.setattr(background_run, "AWAY_SECONDS", 600)
    yield event
    event.set()


def expect_tab(page, name):
    expect(page.get_by_role("tab", selected=True)).to_have_text(name)


def click_a_point(page, selector):
    plot = page.locator(f"{selector} .sr-map")
    expect(plot.locator(".point").first).to_be_visible()
    plot.scroll_into_view_if_needed()
    # The lowest point: no path lies over it.
    boxes = plot.locator(".scatterlayer .point").evaluate_all(
        "(points) => points.map((it) => it.getBoundingClientRect().toJSON())"
    )
    box = max(boxes, key=lambda it: it["y"])
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(plot.locator(".hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()


def test_back_returns_to_the_trajectory_before_and_then_to_the_atlas_selection(open_app):
    page = open_app(lambda *_: runtime_of(SAY))
    home, title = page.url, page.locator(".sr-overview h2")
    page.get_by_role("tab", name="Atlas").click()
    expect(page.locator(".at-table tr[data-index]").first).to_be_visible()
    page.locator(".at-search").fill("kettle")
    expect(page.locator(".at-count")).to_contain_text(" of ")
    selected = page.locator(".at-count").text_content()
    page.locator(".at-table tr[data-index]").first.click()
    page.get_by_role("button", name="Open trajectory").click()
    expect(title).to_contain_text(re.compile("kettle", re.IGNORECASE))
    first = title.inner_text()
    page.locator("#columns .sr-similar summary").first.click()
    page.locator("#columns .sr-similar .sr-link").first.click()
    expect(title).not_to_have_text(first)
    second = title.inner_text()

    page.go_back()
    expect(title).to_have_text(first)
    page.go_back()
    expect_tab(page, "Atlas")
    expect(page.locator(".at-count")).to_have_text(selected)
    page.go_back()
    expect_tab(page, "Ask")
    assert page.url == home
    page.evaluate("history.go(3)")
    expect(title).to_have_text(second)
    expect(title).to_be_visible()


def test_a_reload_keeps_the_tab_and_the_study(open_app):
    runtime, starter = runtime_of(SAY), open_collection("starter")
    run_study(runtime, "mine", [Question("q", "Who?")], starter, ["skill"], Settings())
    page = open_app(lambda *_: runtime)
    study = page.get_by_label("Study", exact=True)
    expect(page.get_by_role("link", name="Sign out")).to_have_count(0)
    study.click()
    page.get_by_role("option", name="mine").click()
    expect(page).to_have_url(re.compile(r"\?study=mine$"))
    page.get_by_role("tab", name="Your data").click()
    expect(page).to_have_url(re.compile(r"\?tab=data&study=mine$"))
    page.reload()
    expect_tab(page, "Your data")
    expect(study).to_have_value("mine")
    page.evaluate("history.go(-2)")
    expect_tab(page, "Ask")
    expect(study).to_have_value("starter")


def test_a_running_question_outlasts_a_map_click_and_a_reload(open_app, answering):
    runtime = runtime_of(SAY)
    page = open_app(lambda *_: runtime, Published([], Settings()))
    expect(page.locator("#status")).to_have_text(re.compile(r"Not calibrated"))
    answering.clear()
    page.locator("#question input").fill("Is it mine?")
    button(page, "Ask").click()
    running = page.locator("#run [data-state=running]")
    expect(running).to_contain_text("Is it mine?")

    click_a_point(page, "#ask-map")
    expect(page.locator("#run [data-state=finished]")).to_contain_text("Recorded")
    button(page, "Back to your question (running)").click()
    expect(running).to_contain_text("Is it mine?")
    page.reload()
    expect(running).to_contain_text("Is it mine?")
    answering.set()
    expect(page.locator("#run .sr-answer")).to_have_text("at last")
    assert [job.cancelled for job in runtime.model.jobs if job.urgent] == [False]

    page.reload()
    expect(page.locator("#run .sr-answer")).to_have_text("at last")


def test_a_running_fork_outlasts_a_map_click_and_a_reload(open_app, answering):
    failed = open_recording("starter").map.failures[0].trace
    page = open_app(lambda *_: lookalike(failed, SAY), Published([], Settings()))
    go(page, f"question={failed.id}")
    expect(page.locator("#status")).to_contain_text("Not calibrated")
    answering.clear()
    button(page, "Fork round 2").click()
    page.locator("dialog").get_by_label("Query").fill("kettle")
    button(page, "Run the fork").click()
    running = page.locator(".sr-column[data-state=running]")
    expect(running).to_contain_text("Fork 1")

    click_a_point(page, "#trajectory-map")
    expect(page.locator(".sr-column")).to_have_count(1)
    page.go_back()
    expect(running).to_contain_text("Fork 1")
    page.reload()
    expect(running).to_contain_text("Fork 1")
    answering.set()
    answer = page.locator(".sr-column").nth(1).locator(".sr-answer")
    expect(answer).to_have_text("at last")
    expect(answer).to_be_in_viewport()
