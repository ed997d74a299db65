"""On the "Your data" tab: another system's logs."""

import csv
import json

import pytest
from playwright.sync_api import expect

from skillrag.loop.runtime import Runtime
from skillrag.model.choice import OBSERVER
from tests import logs
from tests.ui.test_data import HOSTILE, choose, click, step


@pytest.fixture
def page(open_app):
    page = open_app(lambda *_: Runtime(logs.observer(), ""))
    page.get_by_role("tab", name="Your data").click()
    click(page, "I have logs")
    return page


def test_a_log_with_odd_columns_is_imported_and_observed_and_the_example_opens(page, tmp_path):
    rows = [[it["question"], json.dumps(it["passages"]), it["answer"]] for it in logs.ROWS]
    rows[4][2] += f" {HOSTILE}"
    with (tmp_path / "shop.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["typed", "found", "answer"], *rows, ["", "[]", "Lost."]])
    tab = page.locator("#your-data")
    choose(page, "Choose logs", tmp_path / "shop.csv")
    expect(tab).to_contain_text("Which column holds what?")
    tab.get_by_label("Question column").select_option("typed")
    tab.get_by_label("Passages column").select_option("found")
    tab.get_by_label("System that answered").fill("Shopbot")
    tab.get_by_role("button", name="Import", exact=True).click()
    listed = tab.locator("[data-log=shop]")
    expect(listed).to_contain_text("6 answers by Shopbot. No model has observed them.")
    expect(tab).to_contain_text("1 row could not be read")

    click(page, "Observe with scripted")
    expect(listed).to_contain_text("scripted has observed all.")
    click(page, "See why answers failed")
    expect(tab.locator(".sd-causes h3")).to_contain_text("4 answers of 6 look suspect")
    expect(tab.locator(".sd-answer", has_text="Oscar")).to_contain_text(HOSTILE)
    assert page.evaluate("window.hit") is None

    step(page, "Logs")
    click(page, "Open the example log")
    expect(tab.locator(".sd-causes")).to_contain_text(f"{OBSERVER} has checked the answers")
    click(page, "See them on the map")
    expect(page.locator(".at-plot")).to_be_visible()
