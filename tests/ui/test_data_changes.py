"""On the "Your data" tab: drafting, trying a piece of advice, and keeping one's place."""

import re

import pytest
from playwright.sync_api import expect

from skillrag.corpus.store import index
from skillrag.ingest.questions import read_questions
from skillrag.study.store import Study, study_names
from tests import faults
from tests.drafting import drafting, kettle_manual
from tests.planted import without_umap
from tests.scripted import runtime_of
from tests.ui.test_data import HOSTILE, click, step


def attempt(task):
    return ("Answer: level four", 0.97) if "Level four is open" in task else faults.attempt(task)


@pytest.fixture
def page(open_app, monkeypatch):
    without_umap(monkeypatch)
    page = open_app(lambda *_: runtime_of(drafting(attempt)))
    page.get_by_role("tab", name="Your data").click()
    return page


def button(page, name):
    return page.locator("#your-data").get_by_role("button", name=name)


def downloaded(page, name, path):
    with page.expect_download(timeout=120_000) as download:
        click(page, name)
    download.value.save_as(path)
    return path


def test_drafts_are_edited_and_dropped_outlast_a_reload_and_run_once(page, tmp_path):
    tab, rows = page.locator("#your-data"), page.locator(".sd-questions tr")
    index([kettle_manual(tmp_path)], "kettles")
    name = tab.get_by_role("textbox", name="Collection", exact=True)
    name.fill("kettles")
    expect(tab).to_contain_text("kettles: 40 chunks")
    step(page, "Questions")
    tab.get_by_label("Or paste").fill("Pasted, and not used yet?")
    tab.get_by_label("How many to draft").fill("5")
    button(page, "Draft questions").dblclick()
    expect(tab).to_contain_text("scripted wrote 5 questions")
    expect(rows.filter(has_text="model-written")).to_have_count(5)

    rows.filter(has_text="direct").first.get_by_role("button", name="Edit").click()
    form = tab.get_by_role("form", name="Edit the question")
    form.get_by_label("Question", exact=True).fill(HOSTILE)
    form.get_by_label("Right answers").fill("a | b\nc")
    click(page, "Save")
    expect(rows.filter(has_text="model-written, edited")).to_contain_text(HOSTILE)
    for kind in ("reworded", "unanswerable"):
        rows.filter(has_text=kind).get_by_role("button", name="Drop").click()
        expect(rows.filter(has_text=kind)).to_have_count(0)
    click(page, "Undo the last drop")
    expect(rows.filter(has_text="unanswerable")).to_have_count(1)

    page.reload()
    expect(tab).to_contain_text("4 questions: 4 with a known answer")
    expect(tab.get_by_label("Or paste")).to_have_value("Pasted, and not used yet?")
    saved = read_questions(downloaded(page, "Download these questions", tmp_path / "q.jsonl"))
    assert [each.answers for each in saved if each.question == HOSTILE] == [("a | b", "c")]
    step(page, "Documents")
    expect(name).to_have_value("kettles")

    step(page, "Study")
    button(page, "Run the study").dblclick()
    expect(tab.locator(".sd-study")).to_contain_text("4 of 4 questions")
    # A quick study has ended by the time that the second click arrives.
    click(page, "Run the study")
    step(page, "Compare")
    expect(tab.locator(".sd-difference")).to_contain_text("Choose two studies")
    assert study_names() == ["starter", "kettles-1"]
    assert [it.question for it in Study.open("kettles-1").questions()] == [
        it.question for it in saved
    ]
    assert page.evaluate("window.hit") is None


def test_advice_is_tried_and_its_comparison_opens_side_by_side(page, tmp_path):
    tab = page.locator("#your-data")
    faults.study(tmp_path)
    step(page, "Study")
    click(page, "See why answers failed")
    report = downloaded(page, "Download the report", tmp_path / "report.html")
    assert "1 of 10 judged answers are right" in report.read_text("utf-8")
    expect(button(page, "Try it: Add the missing documents")).to_have_count(0)
    button(page, "Try it: Raise k from 2 to 7").dblclick()

    expect(tab.locator(".sd-difference h3")).to_have_text(
        "s-k7 is ahead of s, but that could be chance: it fixes 1 and breaks 0 of 10 questions."
    )
    assert study_names() == ["starter", "s", "s-k7"]
    expect(tab.locator(".sd-setups td")).to_have_text(["k", "2", "7"])
    expect(button(page, "1 ranked below the cut → right")).to_be_visible()
    click(page, "Where is parking?")
    before, after = (tab.locator(".sd-pair > div").nth(n) for n in (0, 1))
    expect(before).to_contain_text("at rank 7")
    expect(after.locator(".sr-run")).to_contain_text("Level four is open")
    assert before.bounding_box()["y"] == after.bounding_box()["y"]

    for side, name in {"before": "s-k7", "after": "s"}.items():
        group = tab.get_by_role("group", name=f"The study {side}")
        group.get_by_role("button", name=name, exact=True).click()
    expect(tab.locator(".sd-difference h3")).to_contain_text("fixes 0 and breaks 1")
    click(page, "Where is parking?")
    click(page, re.compile("^Inspect it in s$"))
    expect(page.locator(".sr-overview h2")).to_have_text("Where is parking?")


def test_each_start_has_its_own_steps(page):
    steps = page.locator(".sd-steps b")
    click(page, "I have logs")
    expect(steps).to_have_text(["Logs", "Why it failed", "Compare"])
    expect(page.locator("#step-logs .sd-drop")).to_be_visible()
    click(page, "I have a running pipeline")
    expect(steps).to_have_text(["Pipeline", "Questions", "Study", "Why it failed", "Compare"])
    expect(page.locator(".sd-command")).to_contain_text("--retriever")
    step(page, "Study")
    click(page, "Run the study")
    expect(page.locator("#data-steps [role=alert]")).to_contain_text("Connect your retriever first")
