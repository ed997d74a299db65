"""Verdicts, marks and causes in a browser."""

from dataclasses import replace

from playwright.sync_api import expect

from skillrag.diagnosis import causes
from skillrag.grading import verdicts
from skillrag.grading.judgement import Judgement
from skillrag.grading.refusals import REFUSAL
from skillrag.study.marks import marks_of
from skillrag.study.running import run_study
from skillrag.trace import Question
from tests import faults
from tests.planted import without_umap
from tests.scripted import runtime_of, script

UNSURE = Judgement(None, 0.5, "It is worded too differently to compare.", "cannot tell")


def attempt(task):
    question = task.rpartition("Question: ")[2]
    if "flag" in question:
        return f"Answer: sea green {question.split()[1]}", 0.99
    return faults.attempt(task)


def open_causes(open_app, tmp_path, monkeypatch, questions):
    without_umap(monkeypatch)
    office, runtime = faults.collection(tmp_path), runtime_of(script(attempt))
    run_study(runtime, "s", office.resolved(questions), office, ["skill"], faults.SETTINGS)
    page = open_app(lambda *_: runtime)
    page.locator("#study input").click()
    page.get_by_role("option", name="s", exact=True).click()
    page.get_by_role("tab", name="Your data").click()
    page.get_by_role("button", name="Why it failed").click()
    expect(page.locator(".sd-causes")).to_have_attribute("data-study", "s")
    return page


def marks():
    return [(mark.value, mark.verdict) for mark in marks_of("office")]


def test_what_the_judge_cannot_tell_is_marked_by_keyboard(open_app, tmp_path, monkeypatch):
    match = verdicts.match
    monkeypatch.setattr(
        verdicts, "match", lambda said, *rest: UNSURE if "sea" in said else match(said, *rest)
    )
    flags = [Question(it, f"Is {it} flag coloured?", ("teal",)) for it in ("one", "two", "six")]
    guessed = replace(faults.QUESTIONS[causes.NOT_USED], answers=("About a tenner",), support=())
    questions = [*flags, guessed, faults.QUESTIONS[causes.BELOW_CUT]]
    page = open_causes(open_app, tmp_path, monkeypatch, questions)
    split, card = page.locator(".sd-split button"), page.locator(".sd-review")
    expect(split).to_have_text(["2 wrong", "3 cannot tell"])
    expect(page.locator(".sd-causes h3")).to_have_text(
        "2 wrong answers, and no one cause stands out."
    )
    expect(page.locator(".sd-chain")).to_contain_text("1 guessed")
    expect(page.locator(".sd-answer .sr-tag")).to_have_text(["wrong", "guess"])
    expect(page.locator(".sd-advice")).to_contain_text("leaves out 1 answer whose cause is a guess")

    page.get_by_role("button", name="Mark one after another").click()
    expect(card).to_contain_text(UNSURE.reason)
    for key, then in [("s", "two"), ("w", "six"), ("u", "two"), ("r", "six"), ("w", "one")]:
        page.keyboard.press(key)
        expect(card.locator("h4")).to_have_text(f"Is {then} flag coloured?")
    expect(split).to_have_text(["1 right", "3 wrong", "1 cannot tell"])

    page.locator("#study input").press("r")
    page.locator("#study input").blur()
    page.locator(".sd-answer .sd-link").click()
    expect(page.locator(".sr-column .sr-known")).to_contain_text(f"cannot tell {UNSURE.reason}")
    page.keyboard.press("r")
    page.get_by_role("tab", name="Your data").click()
    expect(card).to_contain_text("1 to mark")
    assert marks() == [("sea green two", True), ("sea green six", False)]


def test_right_under_a_refusal_marks_the_refusal(open_app, tmp_path, monkeypatch):
    page = open_causes(open_app, tmp_path, monkeypatch, [Question("1", "Which mascot?")])
    page.locator(".sd-answer .sd-link").click()
    ending = page.locator(".sr-column .sr-ending")
    expect(ending).to_contain_text("I could not find this")
    right = ending.get_by_role("button", name="Mark right")
    right.click()
    expect(right).to_have_attribute("aria-pressed", "true")
    expect(ending.locator(".sr-known .sr-tag")).to_have_text("right")
    expect(page.locator(".sr-overview")).to_contain_text("the collection does not hold the answer")
    assert marks() == [(REFUSAL, True)]
    right.click()
    expect(ending.locator(".sr-known")).to_have_count(0)

    page.get_by_role("tab", name="Your data").click()
    page.get_by_role("button", name="Mark the refusal right").click()
    expect(page.locator(".sd-split button")).to_have_text(["1 right"])
    assert marks() == [(REFUSAL, True)]
