import json
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from skillrag.corpus.store import open_collection
from skillrag.loop.prompts import v2
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.study.logs.observing import observe_study
from skillrag.study.running import run_study
from skillrag.trace import Question
from skillrag.ui.shared.recordings import open_recording
from tests.logs import imported, observer
from tests.scripted import ScriptedModel, knows, runtime_of, script
from tests.ui.test_run_comparison import index_library

FILM = "When does the new My Hero Academia movie come out?"
PATHS = """[...document.querySelector('#trajectory-map .sr-map').data ?? []]
    .filter((trace) => trace.name == 'trajectory').map((trace) => trace.x.length).join()"""
SAY = script(knows("3 August 2018", "3 August 2018"))


@pytest.fixture
def failed():
    """A recorded run that failed after retrieval."""
    return open_recording("starter").map.failures[0].trace


def lookalike(failed, say):
    """A scripted model that passes for the recorded one, so that it can continue its runs."""

    class Lookalike(ScriptedModel):
        def _reply(self, request):
            return replace(super()._reply(request), states=failed.rounds[1].states)

    runtime = Runtime(Lookalike(say), "It is scripted.", versions=[v2.PROMPTS])
    runtime.fingerprint = failed.fingerprint
    return runtime


def go(page, query):
    page.goto(f"{page.url.partition('?')[0]}?{query}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def expect_finished(page, count):
    expect(page.locator(".sr-column[data-state=finished]")).to_have_count(count)


def expect_paths(page, *columns):
    placed = (it.locator(".sr-round", has_not_text="Answer from memory") for it in columns)
    rounds = ",".join(str(it.count()) for it in placed)
    page.wait_for_function(f"{PATHS} == '{rounds}'")


def test_a_recorded_run_opens_from_ask_the_picker_a_neighbour_and_a_link(open_app, failed):
    page = open_app(lambda *_: runtime_of(SAY))
    title, column = page.locator(".sr-overview h2"), page.locator(".sr-column")
    asked = page.locator("#run h2").inner_text()
    page.locator("#inspect").click()
    expect(title).to_have_text(asked)
    expect_paths(page, column)

    page.get_by_label("Recorded question").clear()
    page.keyboard.type(failed.id)
    expect(page.get_by_role("option")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(title).to_have_text(failed.question)
    expect(page).to_have_url(re.compile(rf"\?study=starter&question={failed.id}&run=skill$"))
    link = page.url
    layers = column.locator(".sr-layers").first.locator("span:has(small)")
    by_layer = failed.rounds[0].verdict.by_layer
    expect(layers).to_contain_text([f"{value:.2f}" for value in by_layer])

    button(column, "Fork round 2").click()
    expect(page.locator("dialog [role=alert]")).to_contain_text("cannot continue this run")
    expect(button(page, "Run the fork")).to_be_disabled()
    button(page, "Cancel").click()

    column.locator(".sr-similar summary").first.click()
    neighbour = column.locator(".sr-similar .sr-link").first
    its_question = neighbour.inner_text()
    neighbour.click()
    expect(title).to_have_text(its_question)
    page.get_by_label("Recorded question").fill(failed.id)
    page.get_by_role("option", name=failed.id).click()
    expect(title).to_have_text(failed.question)
    page.get_by_role("tab", name="Ask").click()
    expect(page).to_have_url(link.partition("?")[0])

    page.goto(link)
    expect(title).to_have_text(failed.question)
    expect(title).to_be_visible()
    go(page, "question=<b>absent</b>")
    expect(page.locator("#trajectory-head [role=alert]")).to_contain_text("'<b>absent</b>'")


def test_a_fork_streams_stops_stands_beside_its_original_and_exports(open_app, failed, tmp_path):
    def attempt(task):
        return "slow " * 20_000 if "Satoshi Kon" in task else knows("3 August 2018", "pinned")(task)

    runtime = lookalike(failed, script(attempt))
    page = open_app(lambda *_: runtime)
    go(page, f"question={failed.id}")
    original, branch = page.locator(".sr-column").first, page.locator(".sr-column").nth(1)
    dialog = page.locator("dialog")

    runtime.model.pause = 0.003
    button(original, "Fork round 2").click()
    dialog.get_by_label("Query").fill("x" * 1001)
    button(dialog, "Run the fork").click()
    expect(dialog.get_by_role("alert")).to_contain_text("The query has 1,001 characters")
    dialog.get_by_label("Query").fill("Who directed Perfect Blue?")
    button(dialog, "Run the fork").click()
    expect(branch.locator(".sr-streaming")).to_contain_text("slow slow")
    button(page.locator(".sr-running"), "Stop").click()
    expect(branch.locator(".sr-message")).to_have_text("Stopped.")
    button(branch, "Close Fork 1").click()
    expect(page.locator(".sr-column")).to_have_count(1)

    runtime.model.pause = 0
    button(original, "Fork round 2").click()
    dialog.locator("[name=drop]").first.check()
    dialog.get_by_label("Threshold").fill("0.94")
    dialog.get_by_label("Search the collection").fill("Two Heroes premiere")
    page.keyboard.press("Enter")
    dialog.locator("[name=pin][value=arts-two-heroes]").check()
    button(dialog, "Run the fork").click()
    expect_finished(page, 2)
    expect(branch.locator(".sr-answer")).to_have_text("pinned")
    expect(branch.locator("header")).to_contain_text("threshold 0.94")
    expect(branch.locator(".sr-left-out")).to_contain_text(failed.rounds[1].passages[0].title)
    assert original.bounding_box()["y"] == branch.bounding_box()["y"]
    expect_paths(page, original, branch)

    expect(page).to_have_url(re.compile(r"run=skill,kept-[0-9a-f]{32}-2$"))
    page.reload()
    expect(branch.locator("h3").first).to_contain_text("Fork 2")
    expect(branch.locator(".sr-answer")).to_have_text("pinned")
    expect_paths(page, original, branch)

    for name in ("JSON", "HTML"):
        with page.expect_download() as download:
            button(page, f"Export {name}").click()
        download.value.save_as(tmp_path / f"saved.{name.lower()}")
    traces = json.loads((tmp_path / "saved.json").read_text())
    assert [trace["answer"] for trace in traces] == [failed.answer, "pinned"]
    assert traces[1]["fork"]["drop"] == [failed.rounds[1].passages[0].id]

    saved, requests = page.context.new_page(), []
    saved.on("request", lambda request: requests.append(request.url))
    saved.set_content((tmp_path / "saved.html").read_text(encoding="utf-8"))
    expect(saved.locator(".sr-answer").last).to_have_text("pinned")
    # Both runs but for their attempts from memory: the fork has one round left.
    expect(saved.locator(".sr-drawing circle")).to_have_count(len(failed.rounds[1:]) + 1)
    assert (requests, saved.locator("script").count()) == ([], 0)


def test_methods_stand_side_by_side_recorded_or_live(open_app):
    runtime = runtime_of(script(lambda _: ("A rock band.\nAnswer: never", 0.3)))
    question, starter = Question("film", FILM), open_collection("starter")
    run_study(runtime, "compared", [question], starter, ["single", "skill"], Settings())
    page = open_app(lambda *_: runtime)
    page.get_by_label("Study", exact=True).click()
    page.get_by_role("option", name="compared").click()
    page.get_by_role("tab", name="Trajectory").click()
    expect(page).to_have_url(re.compile("study=compared&question=film"))

    compare, columns = page.get_by_role("group", name="Compare"), page.locator(".sr-column")
    button(compare, "One retrieval").click()
    expect(columns.nth(1).locator("header")).to_contain_text("One retrieval Recorded")
    button(compare, "Probing-RAG live").click()
    expect_finished(page, 3)
    expect(columns.nth(2).locator("header")).to_contain_text("Probing-RAG Live")
    expect(page.locator(".sr-comparison ins")).to_have_text(["A rock band. Answer: never"])
    button(compare, "One retrieval").click()
    expect(columns).to_have_count(2)

    button(page, "The paper's case").click()
    expect(page.locator(".sr-case")).to_be_visible()
    expect_finished(page, 2)
    expect(page.locator(".sr-comparison tbody th")).to_have_text(["Skill-RAG", "Probing-RAG"])
    expect(page.get_by_label("Study", exact=True)).to_have_value("starter")


def test_a_live_run_is_marked_explained_and_unmarked(open_app):
    hostile = "<img src=//example.invalid/x onerror=window.hit=1> ${window.hit=1} {{x}}"

    def attempt(task):
        return f"Answer: {hostile}", 0.95 if "Satoshi Kon" in task else 0.3

    page = open_app(lambda *_: runtime_of(script(attempt)))
    page.locator("#question input").fill(f"Who directed Perfect Blue? {hostile}")
    button(page, "Ask").click()
    expect(page.locator("#run [data-state=finished]")).to_contain_text("Live")
    page.locator("#inspect").click()
    column, cause = page.locator(".sr-column"), page.locator(".sr-cause")
    ending, passage = column.locator(".sr-ending"), column.locator(".sr-round .sr-passage").first
    expect(ending.locator(".sr-answer")).to_have_text(hostile)
    expect(cause).to_have_count(0)

    button(ending, "Mark wrong").click()
    expect(cause.locator("h4")).to_have_text("The gate passed a wrong answer")
    passage.locator(".sr-snippet").click()
    passage.get_by_role("button").click()
    expect(cause.locator("h4")).to_have_text("In the prompt but not used")
    expect(cause.locator(".sr-passage")).to_contain_text("Satoshi Kon")
    expect(passage).to_have_attribute("open", "")

    page.reload()
    expect(passage.locator(".sr-tag")).to_have_text("support")
    passage.get_by_role("button").click()
    expect(passage.locator(".sr-tag")).to_have_count(0)
    button(ending, "Mark wrong").click()
    expect(cause).to_have_count(0)
    button(ending, "Mark right").click()
    expect(ending.locator(".sr-known .sr-tag")).to_have_text("right")
    assert page.evaluate("window.hit") is None


def test_a_live_run_that_was_routed_is_inspected_forked_marked_and_exported(open_app, tmp_path):
    say = script(knows("Musashino", "Musashino"), ["focus"], focus="It.\nMissing: Kon university")
    page = open_app(lambda *_: runtime_of(say))
    page.locator("#question input").fill("Where did the director of Perfect Blue go to college?")
    button(page, "Ask").click()
    expect(page.locator("#run [data-state=finished]")).to_contain_text("Live")
    expect(page.locator("#run")).to_contain_text("chose ◆focus")
    page.locator("#inspect").click()
    original, branch = page.locator(".sr-column").first, page.locator(".sr-column").nth(1)
    expect(original.locator(".sr-answer")).to_have_text("Musashino")

    button(original, "Fork round 3").click()
    page.get_by_role("radio", name="exit").check()
    query = page.locator("dialog").get_by_label("Query")
    query.fill("never searched")
    button(page, "Run the fork").click()
    expect(page.locator("dialog [role=alert]")).to_contain_text(
        "exit ends the run without a search"
    )
    expect(page.locator(".sr-column")).to_have_count(1)
    query.clear()
    button(page, "Run the fork").click()
    expect_finished(page, 2)
    expect(branch).to_contain_text("I could not find this")
    button(original.locator(".sr-ending"), "Mark right").click()
    expect(original.locator(".sr-ending .sr-known .sr-tag")).to_have_text("right")

    for name in ("JSON", "HTML"):
        with page.expect_download() as download:
            button(page, f"Export {name}").click()
        download.value.save_as(tmp_path / name)
    traces = json.loads((tmp_path / "JSON").read_text())
    assert [trace["rounds"][1]["routed"] for trace in traces] == ["focus", "exit"]
    assert [(trace["right"], trace["reference"]) for trace in traces] == [
        (True, ["Musashino"]),
        (False, ["Musashino"]),
    ]
    assert traces[0]["cause"] is None and traces[1]["cause"]
    assert [(mark["value"], mark["verdict"]) for mark in traces[0]["marks"]] == [
        ("Musashino", True)
    ]
    assert "Musashino" in (tmp_path / "HTML").read_text(encoding="utf-8")

    page.get_by_role("tab", name="Ask").click()
    page.locator("#inspect").click()
    expect(page.locator(".sr-column")).to_have_count(1)
    expect(original).to_be_visible()


def test_an_edited_query_keeps_the_rounds_skill_and_a_dropped_passage_stays_out(open_app, failed):
    say = script(lambda _: ("Answer: no", 0.1), focus="It.\nMissing: a detail")
    page = open_app(lambda *_: lookalike(failed, say))
    go(page, f"question={failed.id}")
    columns, dialog = page.locator(".sr-column"), page.locator("dialog")
    button(columns.first, "Fork round 2").click()
    dialog.locator("[name=drop]").first.check()
    button(dialog, "Run the fork").click()
    expect_finished(page, 2)

    button(columns.nth(1), "Try one more round").click()
    dialog.get_by_label("Query").fill(dropped := failed.rounds[1].passages[0].text[:200])
    page.get_by_role("radio", name="focus", exact=True).check()
    button(dialog, "Run the fork").click()
    expect_finished(page, 3)
    with page.expect_download() as download:
        button(page, "Export JSON").click()
    redone = json.loads(download.value.path().read_text())[1]["rounds"][2]
    assert (redone["skill"], redone["queries"]) == ("focus", [" ".join(dropped.split())])
    assert redone["steps"][0]["label"] == "Known"
    assert failed.rounds[1].passages[0].id not in [each["id"] for each in redone["passages"]]


def test_a_logged_answer_is_read_and_a_skill_is_tried_on_it(open_app, tmp_path):
    index_library(tmp_path)
    observe_study(imported(tmp_path, collection=open_collection("library")), observer())
    imported(tmp_path, name="bare")
    say = script(knows("seven days", "seven days"), rewrite=" bereavement leave")
    page = open_app(lambda *_: runtime_of(say))
    go(page, "study=theirs&question=missed")
    logged, tried = page.locator(".sr-column").first, page.locator(".sr-column").nth(1)
    expect(logged.locator(".sr-authors")).to_have_text(
        "Written by the system of log.jsonl. Observed by scripted."
    )
    expect(logged.locator(".sr-answer .sr-unbacked")).to_have_text("Two weeks.")
    button(logged, "Try a skill on this answer").click()
    page.get_by_role("radio", name="rewrite").check()
    button(page, "Run the fork").click()
    expect(tried.locator(".sr-finding")).to_contain_text("rewrite would have found it at rank 1")
    expect(tried.locator(".sr-authors")).to_contain_text("the rest by scripted")

    go(page, "study=bare&question=missed")
    expect(logged).to_contain_text("No model has observed it.")
    expect(logged).to_contain_text("import its log with a collection")
    expect(page.locator("[data-action=offer_fork], [data-action=show]")).to_have_count(0)
