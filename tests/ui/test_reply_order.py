"""A reply that the browser applies after a later one leaves nothing stale on the page."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests import faults
from tests.planted import without_umap
from tests.scripted import runtime_of, script
from tests.ui.test_data import click, step
from tests.ui.test_trajectory import FILM, PATHS, SAY, button, go

# Gradio keeps an event's reply until the request that sent it returns with the event's id.
HOLD_NEXT_REQUEST = """(control) => {
  const ids = gradio_config.components.filter(({ props }) =>
    document.getElementById(props.elem_id)?.contains(control) ||
    props.value === control.textContent.trim()
  ).map((it) => it.id);
  const plain = fetch;
  window.fetch = async (url, options) => {
    if (!String(url).includes("/queue/join")) return plain(url, options);
    if (!ids.includes(JSON.parse(options.body).trigger_id)) return plain(url, options);
    window.fetch = plain;
    const body = await (await plain(url, options)).json();
    await new Promise((resolve) => (window.release = resolve));
    return { status: 200, json: async () => body };
  };
}"""


@pytest.fixture
def page(open_app):
    return open_app(lambda *_: runtime_of(SAY))


@contextmanager
def overtaken(page, control):
    """Clicks it. The server acts at once, but its reply is applied only after the block."""
    control.evaluate(HOLD_NEXT_REQUEST)
    control.click()
    page.wait_for_function("'release' in window")
    yield
    page.evaluate("new Promise((applied) => { release(); setTimeout(applied); })")


def test_your_data_ends_on_the_last_step_chosen_and_keeps_its_message(page):
    page.get_by_role("tab", name="Your data").click()
    step(page, "Questions")
    message = page.locator("#data-steps [role=alert]")
    with overtaken(page, page.locator(".sd-steps [data-key=retrieval]")):
        step(page, "Study")
        click(page, "Run the study")
        expect(message).to_contain_text("Add documents first")
    expect(message).to_contain_text("Add documents first")
    expect(page.locator("#step-study")).to_be_visible()


def test_a_finished_trial_does_not_go_back_to_starting(open_app, tmp_path, monkeypatch):
    without_umap(monkeypatch)
    faults.study(tmp_path)
    page = open_app(lambda *_: runtime_of(script(faults.attempt)))
    page.get_by_role("tab", name="Your data").click()
    step(page, "Study")
    click(page, "See why answers failed")
    verdict = page.locator(".sd-difference h3")
    with overtaken(page, page.get_by_role("button", name="Try it: Raise k from 2 to 7")):
        step(page, "Compare")
        expect(verdict).to_contain_text("s-k7")
    expect(verdict).to_contain_text("s-k7")
    expect(page.locator(".sd-steps")).to_contain_text("Ran s-k7")


def test_ask_ends_on_the_last_run_chosen(page):
    examples, run = page.locator("#examples button"), page.locator("#run [data-state=finished] h2")
    question = examples.nth(2).inner_text().splitlines()[-1]
    with overtaken(page, examples.nth(1)):
        examples.nth(2).click()
        expect(run).to_have_text(question)
    expect(run).to_have_text(question)


def test_trajectory_ends_on_the_last_question_chosen(page):
    go(page, "tab=trajectory")
    title, two_paths = page.locator(".sr-overview h2"), f"{PATHS}.includes(',')"
    page.locator("#columns .sr-similar summary").first.click()
    with overtaken(page, page.locator("#columns .sr-similar .sr-link").first):
        button(page, "The paper's case").click()
        expect(title).to_have_text(FILM)
        page.wait_for_function(two_paths)
    expect(title).to_have_text(FILM)
    expect(page.get_by_label("Recorded question")).to_have_value(re.compile(re.escape(FILM)))
    page.wait_for_function(two_paths)
