from dataclasses import replace
from itertools import count
from threading import Event

import numpy as np
import pytest
from playwright.sync_api import expect

from skillrag.analysis.benchmarks import benchmark_report
from skillrag.corpus.store import index
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import shipped_calibrations
from skillrag.loop.runtime import Runtime
from skillrag.loop.skills import SKILLS
from skillrag.tasks import Progress
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.recordings import open_recording
from tests.planted import without_umap
from tests.scripted import ScriptedModel, knows, runtime_of, script

PATH = "document.querySelector('.sr-map').data.at(-1).x.length"


def ask(page, question):
    page.locator("#question input").fill(question)
    page.get_by_role("button", name="Ask", exact=True).click()


def click(page, name):
    page.get_by_role("button", name=name).click()


def test_a_real_model_answers_step_by_step(open_app, small_runtime):
    page = open_app(lambda *_: small_runtime)
    expect(page.locator("#status")).to_contain_text("Not calibrated")
    click(page, "Settings and model")
    page.locator("#settings").get_by_label("Method").click()
    page.get_by_role("option", name="single").click()
    ask(page, "Who directed Perfect Blue?")
    # Checked at every frame: a small model's streaming is over between two of expect's polls.
    page.wait_for_function("document.querySelector('.sr-streaming')", timeout=120_000)
    expect(page.locator("#run .sr-run[data-state=finished]")).to_contain_text("Live")
    expect(page.locator("#run .sr-round")).to_have_count(1)
    expect(page.locator(".sr-passage").first).to_contain_text("Satoshi Kon")
    expect(page.locator("#map-column")).to_contain_text("Live runs are not placed on this map")
    page.wait_for_function(f"{PATH} == 0")
    expect(page.locator("#similar summary")).to_have_count(0)


def test_recordings_play_and_open_while_the_model_still_downloads(open_app):
    done = Event()

    def slow_loader(name, precision, report):
        report(Progress("Downloading it", 10**9, 34 * 10**8, "B"))
        done.wait(120)
        raise SkillRagError("The download failed.")

    page, recording = open_app(slow_loader), open_recording("starter")
    expect(page.locator("#status")).to_contain_text("1.00 of 3.40 GB")
    assert set(SKILLS) <= set(recording.examples())
    assert all(recording.examples()[skill].citation for skill in set(SKILLS) - {"exit"})
    page.locator("#examples button", has_text="rewrite").click()
    expect(page.locator("#run .sr-run[data-state=running]")).to_contain_text("Recorded")
    expect(page.locator("#run .sr-run[data-state=finished]")).to_contain_text("chose ●rewrite")
    # The attempt from memory has no passages to check, and so no place.
    page.wait_for_function(f"{PATH} == {len(recording.examples()['rewrite'].rounds) - 1}")
    expect(page.locator("#map-column .legend")).to_contain_text("accepted")

    page.locator("#map-column .sr-map").scroll_into_view_if_needed()
    box = page.locator("#map-column .sr-map .trace").nth(3).locator(".point").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    hovered = page.locator(".hovertext .line").first.text_content()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#run .sr-run h2")).to_contain_text(hovered)

    click(page, "Run this live")
    expect(page.locator("#run")).to_contain_text("Waiting for the model")
    done.set()
    expect(page.locator("#run [role=alert]")).to_contain_text("The download failed.")


def test_live_rounds_join_the_map_of_the_same_model(open_app):
    failure = open_recording("starter").map.failures[0]

    class Lookalike(ScriptedModel):
        def _reply(self, request):
            return replace(super()._reply(request), states=np.array(failure.round.states))

    model = Lookalike(script(knows("never", "")))
    model.info = failure.trace.fingerprint.model
    page = open_app(lambda *_: Runtime(model, ""))
    expect(page.locator("#status")).to_have_text("Ready: SmolLM3-3B")
    ask(page, "Which kettle is the quietest?")
    expect(page.locator("#run .sr-run[data-state=finished]")).to_contain_text("quietest")
    page.wait_for_function(f"{PATH} == {page.locator('#run .sr-round').count() - 1} && {PATH}")
    page.locator("#similar summary", has_text="Of the 5 recorded failures most like round").click()
    expect(page.locator("#similar li")).to_have_count(5)
    expect(page.locator("#similar")).to_contain_text("following them fixed")


def test_the_gate_that_ran_the_benchmarks_is_shown_with_its_test_figures(open_app):
    model = ScriptedModel(script(knows("never", "")))
    model.info = shipped_calibrations()[benchmark_report().model].card.fingerprint.model
    page = open_app(lambda *_: Runtime(model, ""))
    click(page, "Settings and model")
    tested = benchmark_report().rows["in_domain"].gate["after"]["auroc"]
    expect(page.locator("#gate-tested tr").nth(1).locator("td").nth(2)).to_have_text(
        f"{tested.value:.2f} {tested.low:.2f}–{tested.high:.2f} ({tested.n} questions)"
    )
    expect(page.locator("#gate-trained")).to_be_hidden()


def test_stop_bad_input_and_hostile_text(open_app):
    hostile = (
        "<img src=//example.invalid/x onerror=window.hit=1> ${window.hit=1} {{x}} <end_of_turn>"
    )

    def attempt(task):
        return "slow " * 2000 if "slowly" in task else (f"Answer: {hostile}", 0.99)

    runtime = runtime_of(script(attempt), pause=0.003)

    def loader(name, precision, report):
        if name:
            raise SkillRagError(f"Unknown model {name!r}.")
        return runtime

    page = open_app(loader)
    ask(page, "Answer slowly")
    expect(page.locator(".sr-streaming")).to_contain_text("slow slow")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator("#run .sr-message")).to_have_text("Stopped.")
    assert [job.cancelled for job in runtime.model.jobs if job.urgent] == [True]

    ask(page, "  ")
    expect(page.locator(".toast-body")).to_contain_text("Type a question first.")
    expect(page.locator("#run h2")).to_have_text("Answer slowly")
    page.locator(".toast-close").click()
    click(page, "Settings and model")
    expect(page.locator("#status .sr-working")).to_have_count(0)
    page.get_by_label("Model", exact=True).fill("<b>nope</b>")
    click(page, "Load model")
    expect(page.locator("#status [role=alert]")).to_have_text("Unknown model '<b>nope</b>'.")

    ask(page, hostile)
    expect(page.locator("#run .sr-answer")).to_have_text(hostile)
    expect(page.locator("#run .sr-run h2")).to_have_text(hostile)
    assert page.evaluate("window.hit") is None


def test_a_collection_in_another_language_gets_a_notice(open_app, tmp_path):
    (tmp_path / "假期.txt").write_text(
        "员工每年可以享受十五天带薪年假，需要提前两周申请。", "utf-8"
    )
    index([tmp_path / "假期.txt"], "chinese")
    model = ScriptedModel(script(knows("never", "")))
    model.info = replace(model.info, name="SmolLM2")
    page = open_app(lambda *_: Runtime(model, ""))
    click(page, "Settings and model")
    for collection, notices in {"chinese": 1, "starter": 0}.items():
        page.locator("#settings").get_by_label("Collection", exact=True).click()
        page.get_by_role("option", name=collection).click()
        expect(page.locator("#language").get_by_text("mostly in Chinese")).to_have_count(notices)


def guesser():
    """Right on the starter's well-known questions only."""
    known = {q.question: q.answers[0] for q in starter.questions("train") if q.kind == "known"}

    def attempt(task):
        answer = known.get(task.rpartition("Question: ")[2])
        return (f"Answer: {answer}", 0.9) if answer else "Answer: zzz"

    return ScriptedModel(script(attempt))


def test_calibration_shows_progress_stops_and_resumes(open_app):
    model = guesser()
    page = open_app(lambda *_: Runtime(model, ""))
    click(page, "Settings and model")
    expect(page.get_by_role("button", name="Calibrate this model")).to_be_visible()
    model.pause = 0.02
    click(page, "Calibrate this model")
    expect(page.locator("#status")).to_contain_text("of 320 examples")
    click(page, "Stop calibrating")
    expect(page.get_by_role("button", name="Calibrate this model")).to_be_visible()
    model.pause = 0
    click(page, "Calibrate this model")
    expect(page.locator("#model")).to_contain_text("has not been measured on test questions")
    expect(page.locator("#gate-trained")).to_be_visible()
    expect(page.locator("#gate-tested")).to_have_count(0)


def test_one_button_calibrates_and_records_the_starter_study(open_app, monkeypatch):
    without_umap(monkeypatch)
    questions = {"train": starter.questions("train"), "test": starter.questions("test")[:12]}
    monkeypatch.setattr(starter, "questions", questions.get)
    model, tricks = guesser(), count()
    guess = model.script
    model.script = lambda it: f" Trick {next(tricks)}\n" if it.opening == "Name:" else guess(it)
    page = open_app(lambda *_: Runtime(model, ""))
    expect(page.locator("#map-column")).to_contain_text("choose “Record the starter study”")
    model.pause = 0.02
    click(page, "Settings and model")
    click(page, "Record the starter study")
    expect(page.locator("#status")).to_contain_text("of 320 examples")
    click(page, "Stop recording")
    expect(page.locator("#status")).to_contain_text("Recording stopped")
    model.pause = 0
    click(page, "Record the starter study")
    expect(page.locator("#status")).to_contain_text("Recorded: choose starter-scripted-full")
    expect(page.locator("#gate-trained")).to_be_visible()
    page.get_by_label("Study", exact=True).click()
    page.get_by_role("option", name="starter-scripted-full").click()
    expect(page.locator("#map-column")).not_to_contain_text("Live runs are not placed")


def test_on_a_gpu_calibration_starts_by_itself(open_app):
    page = open_app(lambda *_: Runtime(guesser(), "", on_cuda=True))
    expect(page.locator("#gate-trained")).to_be_attached()


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 800)])
def test_a_run_plays_in_view_beside_the_map(open_app, width, height):
    endless = script(lambda _: "Answer: so " + "slow " * 20_000)
    page = open_app(lambda *_: runtime_of(endless, pause=1e-4))
    page.set_viewport_size({"width": width, "height": height})
    whole_map = page.locator("#ask-map .sr-map")
    page.locator("#examples button", has_text="exit").click()
    expect(page.locator("#run [data-outcome=abstained]")).to_be_in_viewport(ratio=0.98)
    expect(whole_map).to_be_in_viewport(ratio=0.98)
    for name in ("evidence mostly missing", "evidence mostly complete"):
        expect(whole_map.get_by_text(name)).to_be_in_viewport(ratio=0.98)

    card = page.locator("#run .sr-card").nth(1)
    card.locator("h3").click()
    expect(card.locator(".sr-passage").last).to_be_in_viewport(ratio=0.98)

    ask(page, "Answer at length")
    page.wait_for_function("document.querySelector('.sr-streaming')?.clientHeight > 800")
    expect(page.locator("#run [data-follow]")).to_be_in_viewport()
    expect(whole_map).to_be_in_viewport(ratio=0.98)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_status_line_spells_a_plural_unit_once():
    progress = Progress("Embedding", 5, 9, "passages")
    status = render("status", runtime=None, progress=progress, problem=None, recording=None)
    assert "Embedding: 5 of 9 passages<" in status
