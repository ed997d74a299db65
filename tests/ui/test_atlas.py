import csv
import json
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from threading import Event

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from scripts.benchmarks.assets import write_assets
from scripts.benchmarks.measuring import measure_part
from scripts.ship import ship_planted
from skillrag.analysis import report, shipped
from skillrag.analysis.benchmarks import benchmark_report
from skillrag.analysis.maps import projection, study_maps
from skillrag.analysis.maps.study_maps import study_map
from skillrag.calibration.planted_study import run_planted_study
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import ended_right, judge
from skillrag.settings import Settings
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.logs.observing import observe_study
from skillrag.study.marks import mark_answer
from skillrag.study.store import Study, delete_study
from skillrag.trace import Estimate
from skillrag.ui.display.map_data import path_of, point_groups
from skillrag.ui.display.rendering import _templates
from skillrag.ui.server.access import Access
from skillrag.ui.shared.recordings import open_recording
from skillrag.ui.shared.similar_failures import similar_failures_html, similar_failures_in
from skillrag.ui.tabs.atlas import tab as atlas
from skillrag.ui.tabs.atlas.view import atlas_view
from tests import logs
from tests.planted import (
    checked_study,
    noticing_model,
    planted_question,
    planted_study,
    shelves,
    without_umap,
)
from tests.ui.visitor import Visitor

AWKWARD = '=1+1, "café" <img src=x onerror=window.hit=1> ${window.hit=1}'
ROWS = ".at-table tr[data-index]"
DRAWN = (
    "Object.fromEntries(document.querySelector('.at-plot').data.slice(3).map(t => [t.name, t.x]))"
)


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    without_umap(monkeypatch)


def awkward_question(n):
    question = planted_question(n)
    return replace(question, question=AWKWARD) if n == 7 else question


def no_model(*_):
    raise SkillRagError("No model is wanted.")


def choose_study(page, name):
    page.locator("#study input").click()
    page.get_by_role("option", name=name, exact=True).click()


def open_tab(open_app, tab, study):
    page = open_app(no_model)
    choose_study(page, study)
    page.get_by_role("tab", name=tab).click()
    return page


def pixel(page, x, y):
    """Where a place on the atlas's map is in the window."""
    return page.locator(".at-plot").evaluate(
        """(plot, [x, y]) => {
            const [box, { xaxis, yaxis }] = [plot.getBoundingClientRect(), plot._fullLayout];
            return [box.left + xaxis.l2p(x), box.top + yaxis.l2p(y)];
        }""",
        [float(x), float(y)],
    )


def downloaded(page, selector):
    with page.expect_download() as download:
        page.locator(selector).click()
    return download.value.path()


def test_a_phone_shows_the_maps_words_whole(open_app):
    page = open_app(no_model)
    page.set_viewport_size({"width": 390, "height": 844})
    page.get_by_role("tab", name="Atlas").click()
    words = page.locator(".at-plot .annotation-text")
    expect(words.first).to_be_visible()
    edge = page.locator(".at-plot").bounding_box()
    for box in (word.bounding_box() for word in words.all()):
        assert edge["x"] <= box["x"] <= edge["x"] + edge["width"] - box["width"]


def test_click_lasso_filter_and_export(open_app):
    study = planted_study("s", runs=("skill", *FORCED_RUNS), ask=awkward_question)
    drawn = study_map(study)
    points = drawn.coordinates
    page = open_tab(open_app, "Atlas", "s")
    count = page.locator(".at-count")
    expect(count).to_contain_text("48failures, from 48 questions")

    # A click on the map finds the row, even one that was scrolled out of sight.
    row = 40 + int(abs(points[40:]).sum(1).argmax())
    question = drawn.failures[row].trace.question
    page.mouse.move(*pixel(page, *points[row]))
    expect(page.locator(".at-tip")).to_contain_text(question)
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".at-detail h4")).to_have_text(question)
    expect(page.locator(f"{ROWS}[aria-selected=true]")).to_contain_text(question)
    page.keyboard.press("Escape")

    # A lasso around the left of the map selects exactly the points there.
    xs = sorted(points[:, 0])
    edge = max(pairwise(xs), key=lambda pair: pair[1] - pair[0])
    inside = {f"q{n + n // 4}" for n in range(48) if points[n, 0] <= edge[0]}
    left, bottom = pixel(page, *points.min(0))
    right, top = pixel(page, sum(edge) / 2, points[:, 1].max())
    page.mouse.move(right, top - 12)
    page.mouse.down()
    for corner in [(right, bottom + 12), (left - 12, bottom + 12), (left - 12, top - 12)]:
        page.mouse.move(*corner, steps=3)
    page.mouse.up()
    expect(count).to_contain_text(f"{len(inside)}of 48")
    lines = downloaded(page, "[data-export=jsonl]").read_text().splitlines()
    assert {json.loads(line)["id"] for line in lines} == inside
    assert json.loads(lines[0])["selection"] == "a lasso drawn on UMAP of layer 8"

    # Neither a lasso round nothing nor Escape, in the search box or out of it, undoes that.
    page.locator(".at-plot").scroll_into_view_if_needed()
    box = page.locator(".at-plot").bounding_box()
    x, y = box["x"] + box["width"] - 40, box["y"] + 8
    page.mouse.move(x, y)
    page.mouse.down()
    for corner in [(x + 30, y), (x + 30, y + 25), (x, y + 25)]:
        page.mouse.move(*corner, steps=3)
    page.mouse.up()
    page.keyboard.press("Escape")
    search = page.get_by_label("Search the failures")
    search.fill("q")
    search.press("Escape")
    expect(page.locator(".at-chips button")).to_have_text(["Lasso×", "“q”×"])
    expect(count).to_contain_text(f"{len(inside)}of 48")
    typical = page.locator(".at-typical button").all_text_contents()
    assert len(typical) == 3
    assert set(typical) <= {json.loads(line)["question"] for line in lines}
    count.get_by_role("button", name="Clear").click()

    # Filters add up within a facet, and narrow across facets.
    for choice, left_over in [
        ("routed_skill=focus", 12),
        ("routed_skill=exit", 24),
        ("data_set=south", 12),
        ("outcome=answered", 6),
    ]:
        page.locator(f".at-facets [data-filter='{choice}']").click()
        expect(count).to_contain_text(f"{left_over}of 48")
    expect(page.locator(ROWS)).to_have_count(6)
    page.get_by_label("Colour by").select_option("fixed_by")
    page.wait_for_function(f"{DRAWN}['focus (6)'] && {DRAWN}['no skill (0)']")
    page.get_by_role("button", name="Confidence").click()
    confidences = page.locator(f"{ROWS} .at-confidence").all_text_contents()
    assert confidences == sorted(confidences)

    page.get_by_label("Search the failures").fill("CAFE img")
    expect(page.locator(f"{ROWS} .at-question")).to_have_text([AWKWARD])
    with downloaded(page, "[data-export=csv]").open(encoding="utf-8-sig", newline="") as file:
        (record,) = csv.DictReader(file)
    assert (record["question"], record["fixed_by"]) == (f"'{AWKWARD}", "focus")
    assert float(record["x"]) == pytest.approx(points[6, 0])
    assert (record["study"], record["layer"], record["projection"]) == ("s", "8", "umap")
    assert record["selection"] == (
        'search "CAFE img", and Routed skill: focus or exit, and Data set: south, '
        "and Outcome: answered"
    )
    figure = downloaded(page, "#atlas [data-figure=svg]").read_text()
    assert all(it in figure for it in ("focus (1)", "Data set: south", "UMAP of layer 8"))
    assert downloaded(page, "#atlas [data-figure=png]").read_bytes().startswith(b"\x89PNG")

    # Another layer and projection move the points, and keep the selection.
    page.get_by_label("Layer").select_option("12")
    expect(page.locator(".at-source")).to_contain_text("UMAP of layer 12")
    page.get_by_role("button", name="t-SNE").click()
    expect(page.locator(".at-source")).to_contain_text("t-SNE of layer 12")
    x, y = study_map(study, None, 2, "tsne").coordinates[6]
    assert page.evaluate(DRAWN)["focus (1)"] == [x]

    # A click on a row finds the point, and opens its trajectory.
    page.locator(ROWS).click()
    ring = page.locator(".at-focus").bounding_box()
    centre = [ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2]
    assert centre == pytest.approx(pixel(page, x, y), abs=1.5)
    page.get_by_role("button", name="Open trajectory").click()
    expect(page.locator("#trajectory-head")).to_contain_text(AWKWARD)
    assert page.evaluate("window.hit") is None


def test_a_small_running_study_says_so_and_gets_its_map_as_it_grows(open_app):
    def record(count):
        unanswered = lambda n: replace(planted_question(n), answers=())  # noqa: E731
        planted_study("s", 30, runs=("single",), recorded=count, ask=unanswered)

    record(5)
    page = open_tab(open_app, "Atlas", "s")
    expect(page.locator(".at-no-map")).to_contain_text(
        "at least 10 attempts made with passages, and there are 5"
    )
    expect(page.locator(".at-running")).to_contain_text("failures of single. 5 of 30 questions")
    expect(page.locator(ROWS)).to_have_count(4)
    record(20)
    page.locator(".at-running button").click()
    expect(page.locator(".at-plot .point")).to_have_count(20)

    page.get_by_role("tab", name="Analysis").click()
    expect(page.locator(".an-sentence")).to_contain_text("too little to test")
    expect(page.locator(".an-gate")).to_contain_text("this study has none")
    choose_study(page, "starter")
    page.get_by_role("tab", name="Atlas").click()
    expect(page.locator(".at-plot .point")).to_have_count(
        len(study_map(Study.open("starter")).rounds)
    )


def test_the_analysis_shows_the_report(open_app, monkeypatch, tmp_path):
    rows = [
        {"id": n, "method": it, "acc": it == "skill"} for n in "ab" for it in ("single", "skill")
    ]
    (tmp_path / "nq.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(report, "benchmark_report", lambda: benchmark_report(tmp_path))
    runs = ("single", "probing", "skill", "free", *FORCED_RUNS)
    numbers = report.study_report(planted_study("s", runs=runs, ask=awkward_question))
    page = open_tab(open_app, "Analysis", "s")

    expect(page.locator(".an-sentence")).to_have_text(numbers["claim"]["sentence"])
    expect(page.locator("[data-panel=B] .point")).to_have_count(48)
    expect(page.locator("[data-panel=D]")).to_contain_text("this study has no invented run")
    expect(page.locator("[data-target=fixable] .point")).to_have_count(3)
    benchmarks = page.locator("table[data-measure=acc]")
    expect(benchmarks.locator("[data-benchmark=nq]")).to_contain_text("+100.0")
    expect(benchmarks.locator("[data-benchmark=musique]")).to_contain_text("not recorded")
    page.get_by_role("button", name="EM", exact=True).click()
    expect(benchmarks).to_be_hidden()

    # Answered, right when answering, right in all, and searches saved.
    facts, slider = (
        page.locator(".an-threshold dd b"),
        page.get_by_label("Gate threshold to replay"),
    )
    expect(facts).to_have_text(["80.0", "100.0", "80.0", "0.0"])
    slider.fill("10")
    expect(facts).to_have_text(["100.0", "20.0", "20.0", "42.9"])
    slider.fill("100")
    expect(facts).to_have_text(["20.0", "100.0", "20.0", "0.0"])
    expect(page.locator(".an-limit")).to_contain_text("36 runs would search on")
    page.get_by_role("button", name="One search or none").click()
    expect(facts).to_have_text(["20.0", "100.0", "20.0", "20.0"])

    assert json.loads(downloaded(page, ".an-download").read_text())["gate"] == numbers["gate"]
    figure = downloaded(page, "#analysis [data-figure=svg]").read_text()
    assert all(it in figure for it in ("The four skills", "48 questions", "t-SNE of layer 8"))
    box = page.locator("[data-panel=B] .point").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    hovered = page.locator("[data-panel=B] .hovertext .line").first.text_content()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#trajectory-head")).to_contain_text(hovered.strip())
    assert page.evaluate("window.hit") is None


def test_the_starters_analysis_states_each_n_and_starts_as_recorded(open_app):
    numbers = report.study_report(Study.open("starter"))
    page = open_app(no_model)
    page.get_by_role("tab", name="Analysis").click()
    for column, n in {"acc": 201, "abstained": 240, "unanswerable_declined": 39}.items():
        expect(page.locator(f".an-methods th[data-column={column}]").first).to_contain_text(
            f"n = {n}"
        )
    elsewhere = numbers["benchmark_failures"]["claim"]["answer"]
    expect(page.locator(".an-claim .an-elsewhere b")).to_have_text(elsewhere)
    table = page.locator(".an-benchmarks .an-wide")
    expect(table.locator("table[data-measure=acc] th").nth(12)).to_have_text(
        "skill \N{MINUS SIGN} probing"
    )
    assert table.evaluate("it => it.scrollWidth <= it.clientWidth")
    answering = numbers["methods"]["skill"]["intervals"]["accuracy_when_answering"]
    cell = page.locator("td[data-column=accuracy_when_answering]").last
    expect(cell).to_contain_text(f"n = {answering['n']}")
    for gate, threshold in {"Before retrieval": "0.80", "After retrieval": "0.65"}.items():
        page.get_by_role("button", name=gate).click()
        expect(page.locator(".an-slider output")).to_have_text(threshold)
        expect(page.locator(".an-threshold dd b").nth(1)).to_have_text(
            f"{100 * answering['value']:.1f}"
        )

    expect(page.locator("[data-panel=C] .an-apart")).to_contain_text("37 of 39 rightly declined")
    markers = page.locator("[data-panel=C] .an-chart").evaluate(
        "chart => chart.data.filter(it => it.x.length).map(it => [it.name, it.marker.symbol])"
    )
    assert "not known" in dict(markers)
    assert [name for name, symbol in markers if "open" in symbol] == ["now right"]


def test_any_apostrophe_is_found_and_open_is_in_sight_at_1280(open_app):
    texts = {1: "Who is O'Hara?", 2: "Who is O\N{RIGHT SINGLE QUOTATION MARK}Hara's aunt?"}

    def ask(n):
        return replace(planted_question(n), question=texts.get(n, f"What is item {n}?"))

    planted_study("s", 15, runs=("skill",), ask=ask)
    page = open_tab(open_app, "Atlas", "s")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(ROWS)).to_have_count(12)
    for typed in ("o'hara", "o\N{RIGHT SINGLE QUOTATION MARK}hara"):
        page.get_by_label("Search the failures").fill(typed)
        expect(page.locator(".at-chips")).to_contain_text(typed)
        expect(page.locator(f"{ROWS} .at-question")).to_have_text(list(texts.values()))
    for colour in ("routed_skill", "cause"):
        page.get_by_label("Colour by").select_option(colour)
        assert page.locator(".at-scroll").evaluate("it => it.scrollWidth <= it.clientWidth")
        button = page.locator(f"{ROWS} button").first
        button.scroll_into_view_if_needed()
        expect(button).to_be_in_viewport(ratio=1)


@pytest.fixture
def fitting(monkeypatch):
    """Maps are fitted only while this event is set."""
    allowed, project = Event(), study_maps.project
    monkeypatch.setattr(study_maps, "project", lambda *given: allowed.wait(60) and project(*given))
    yield allowed
    allowed.set()


def test_a_new_study_hides_the_old_one_and_shows_its_progress(open_app, fitting):
    planted_study("s", 15, runs=("skill",))
    page = open_app(no_model)
    tabs = {"Analysis": ".an-sentence", "Atlas": ".at-count"}
    for tab, old in tabs.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(old)).to_be_visible()
    choose_study(page, "s")
    for tab, step in {"Atlas": "step 3 of 3", "Analysis": "step 2 of 5"}.items():
        page.get_by_role("tab", name=tab).click()
        view = page.locator(f"#{tab.lower()}")
        expect(view.locator(".sv-status")).to_contain_text(step)
        expect(page.locator(tabs[tab])).to_be_hidden()
        expect(view.locator("button:visible")).to_have_count(0)
    fitting.set()
    expect(page.locator(".an-sentence")).to_contain_text("Not tested")
    expect(page.locator(".an-sentence")).to_be_visible()
    expect(page.locator(".an-report")).to_have_css("opacity", "1")


def test_a_view_that_ends_between_two_polls_is_not_begun_again(serve, monkeypatch):
    go, made = Event(), iter(range(9))
    monkeypatch.setattr(atlas, "atlas_view", lambda *_: go.wait(60) and {"made": next(made)})
    visitor = Visitor(serve(no_model)[0])
    (event,) = visitor.events("atlas", "request")

    def poll(number):
        message = {"action": "view", "study": "starter", "request": {}, "poll": number}
        (update,) = visitor.stream(event, sent={"sent": message, "number": 1})
        return json.loads(update["atlas"]["text"])

    assert "progress" in poll(0)
    go.set()
    assert [poll(1), poll(2), visitor.view("atlas", "starter")] == [{"made": n} for n in (0, 0, 1)]


def test_a_quick_second_choice_keeps_the_first(open_app, fitting):
    planted_study("s", 15, runs=("skill",))
    fitting.set()
    page = open_tab(open_app, "Atlas", "s")
    source = page.locator(".at-source")
    expect(source).to_contain_text("UMAP of layer 8")
    fitting.clear()
    page.get_by_label("Layer").select_option("12")
    page.get_by_role("button", name="PCA").click()
    fitting.set()
    expect(source).to_contain_text("PCA of layer 12")
    fitting.clear()
    page.get_by_role("button", name="t-SNE").click()
    page.get_by_label("Layer").select_option("4")
    fitting.set()
    expect(source).to_contain_text("t-SNE of layer 4")


def test_the_starters_examples_end_right_and_show_repairs_that_retrying_misses():
    recording = open_recording("starter")
    examples = recording.examples()
    assert all(ended_right(it, recording.questions[it.id]) for it in examples.values())
    assert next(iter(examples)) in FORCED_RUNS.values()
    for trace in map(examples.get, FORCED_RUNS.values()):
        assert trace.outcome == "answered"
        retried = recording.study.trace(trace.id, "probing")
        assert judge(retried.answer, recording.questions[trace.id]) is False


def test_a_figure_that_rounds_to_zero_has_no_sign():
    figure = Estimate(-0.0004, -0.06, 0.1, 9)
    shown = _templates.get_template("analysis/figures.html").module.estimate(figure, "points")
    assert shown.striptags() == "0.0 [\N{MINUS SIGN}6.0, +10.0]"
    assert str(figure) == "0.00 [-0.06, 0.10]"


@pytest.mark.parametrize(
    ("study", "request_", "message"),
    [
        ("../up", {}, "cannot name a study"),
        ("starter", {"layer": 999}, "no states from layer 999"),
        ("starter", {"turn": "dream"}, "Unknown kind of states"),
        ("starter", {"projection": "../x"}, "Unknown projection"),
    ],
)
def test_a_bad_request_is_refused_by_name(study, request_, message):
    with pytest.raises(SkillRagError, match=message):
        atlas_view(Access().study(study), request_)


def test_a_study_that_takes_a_deleted_ones_name_is_read_afresh():
    planted_study("s", 10, runs=("skill",))
    assert open_recording("s").questions["q7"].question != AWKWARD
    delete_study("s")
    planted_study("s", 10, runs=("skill",), ask=awkward_question)
    assert open_recording("s").questions["q7"].question == AWKWARD


def fixed_by(study):
    recording = open_recording(study)
    similar, firsts = similar_failures_in(recording), reversed(recording.map.failures)
    return {it.trace.id: similar.fixed_by(it) for it in firsts}


def test_a_recording_knows_what_fixed_each_question():
    planted_study("s", 15, runs=("skill", *FORCED_RUNS))
    fixes = fixed_by("s")
    assert (fixes["q0"], fixes["q3"]) == (("rewrite",), ())
    assert "q4" not in fixes, "it was answered from memory"


def test_no_skill_is_credited_with_an_answer_that_was_right_already():
    planted_study("s", 15, runs=("skill", *FORCED_RUNS))
    assert fixed_by("s")["q3"] == ()
    mark_answer("nowhere", "What is item 3?", "lead", True)
    assert fixed_by("s")["q3"] is None


def test_a_method_without_a_router_is_not_said_to_have_run_out_of_rounds():
    planted_study("s", 15, runs=("probing",))
    groups = json.loads(point_groups(open_recording("s").map))
    assert groups[-1]["name"] == "not routed (24)"


def test_a_run_travels_the_check_turns_map_and_is_shown_what_fixed_its_like():
    drawn = study_map(checked_study("s"))
    trace = drawn.failures[0].trace
    failed, accepted = path_of(trace.question, trace.rounds, drawn)["path"]
    assert (failed["label"], accepted["label"], accepted["symbol"]) == ("2", "3", "star")
    assert [accepted["x"], accepted["y"]] == pytest.approx(drawn.points[1], abs=1e-3)
    assert json.loads(point_groups(open_recording("s").map))[-1]["name"] == "accepted (36)"

    planted_study("t", runs=("skill", *FORCED_RUNS), ask=awkward_question)
    recording = open_recording("t")
    rounds = recording.trace("q7").rounds
    line = LexborHTMLParser(similar_failures_html(recording, "Another question?", rounds))
    assert "most like round 2, focus fixed 5." in " ".join(line.text().split())
    assert "following them fixed 75% of 48" in line.text()
    assert AWKWARD in line.css_first("li").text()
    assert similar_failures_html(recording, "Another question?", rounds[:1]) == ""


def test_the_check_turns_map_says_what_separates_and_the_others_are_a_click_away(
    open_app, monkeypatch, tmp_path
):
    monkeypatch.setattr(projection, "_tsne", projection._umap)
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    write_assets([measure_part("nq", checked_study("nq", 20), ["skill"], True)], tmp_path)
    page = open_tab(open_app, "Atlas", "nq")
    statement, count = page.locator(".at-separates"), page.locator(".at-count")
    expect(statement).to_contain_text("This map groups points by how much of the evidence")
    expect(statement).to_contain_text("The “diagnosis” router reads hidden states")
    expect(statement).to_contain_text("Among the failures alone, the figure for the evidence is")
    expect(page.locator(".at-plot")).to_contain_text("evidence complete in 100%")
    expect(count).to_contain_text("16failures")
    expect(page.locator(".at-plot .point")).to_have_count(28)
    page.locator(ROWS).first.click()
    expect(page.locator(".at-overlay text")).to_have_text(["2", "3"])

    page.get_by_label("List accepted attempts too").check()
    expect(count).to_contain_text("28attempts")
    lines = downloaded(page, "[data-export=jsonl]").read_text().splitlines()
    records = [json.loads(line) for line in lines]
    assert Counter((it["turn"], it["evidence"]) for it in records)["check", "complete"] == 12
    expect(page.locator(".at-source")).to_contain_text("UMAP of layer 12 while checking")
    page.get_by_role("button", name="Answering").click()
    expect(page.locator(".at-source")).to_contain_text("UMAP of layer 8, in")
    expect(statement).not_to_contain_text("groups points by how much of the evidence")

    page.get_by_role("button", name="Benchmarks").click()
    expect(page.locator(f"{ROWS} .at-id").first).to_have_text("nq/q0")
    page.locator(ROWS).first.click()
    expect(page.locator(".at-detail h4")).to_have_text("nq/q0")
    expect(page.get_by_role("button", name="Open trajectory")).to_have_count(0)
    expect(page.get_by_text("double-click to open")).to_be_hidden()
    page.get_by_placeholder("Search the ids").fill("q17")
    expect(count).to_contain_text("from 1 question")
    page.get_by_role("button", name="This study").click()
    expect(page.get_by_text("double-click to open")).to_be_visible()
    expect(page.locator(f"{ROWS} .at-question").first).to_have_text("What is item 0?")

    page.get_by_role("tab", name="Analysis").click()
    for where in (".an-claim", ".an-benchmark-claim", ".an-separability", ".an-map"):
        expect(page.locator(where)).to_contain_text("“diagnosis” router reads")


def test_a_planted_study_has_a_map_and_stands_beside_the_shipped_models(
    open_app, monkeypatch, tmp_path
):
    def plant(name, knows):
        runtime, (collection, questions) = noticing_model(knows), shelves(8)
        runtime.model.info = replace(runtime.model.info, name=name, revision=name)
        return run_planted_study(runtime, name, questions, collection, Settings())

    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    ship_planted([plant("blind", False)], tmp_path)
    plant("keen", True)
    page = open_tab(open_app, "Analysis", "keen")
    expect(page.locator(".an-findings li")).to_have_count(1)
    expect(page.locator("[data-test=planted] .point")).to_have_count(2)
    expect(page.locator(".an-models tr").first.locator("th")).to_contain_text(["keen", "blind"])
    expect(page.locator(".an-models .an-lead")).to_contain_text(re.compile(r"in blind,.*in keen\."))
    expect(page.locator(".an-planted")).not_to_contain_text("not of this study's")
    page.locator(".an-models summary").first.click()
    expect(page.locator(".an-models details[open] div")).to_have_count(2)
    page.get_by_role("tab", name="Atlas").click()
    expect(page.locator(".at-count")).to_contain_text("23attempts, from 8 questions")
    expect(page.get_by_label("Colour by")).to_have_value("evidence")
    page.locator(f"{ROWS} button").first.click()
    expect(page.locator("#trajectory-head")).to_contain_text("lamp0")
    expect(page.get_by_text("part of the support", exact=True)).to_be_visible()


def test_a_log_is_listed_most_suspect_first_and_gains_a_map_as_it_is_read(open_app, tmp_path):
    rows = [row | {"id": f"{row['id']}{n}"} for n in range(3) for row in logs.ROWS]
    study = logs.imported(tmp_path, rows)
    page = open_tab(open_app, "Atlas", "theirs")
    expect(page.locator(".at-count")).to_contain_text("18answers")
    expect(page.locator(".at-no-map")).to_contain_text("no model has read these answers")
    results = ["wrong"] * 9 + ["not known"] * 6 + ["right"] * 3
    expect(page.locator(f"{ROWS} .at-result")).to_contain_text(results)
    expect(page.locator(f"{ROWS} .at-attempt").nth(9)).to_contain_text("She won an Oscar")
    page.get_by_role("tab", name="Analysis").click()
    expect(page.locator(".an-claim .an-findings")).to_contain_text(
        "no model has read these answers"
    )

    observe_study(study, logs.observer(), limit=14)
    page.get_by_role("tab", name="Atlas").click()
    expect(page.locator(".at-plot .point")).to_have_count(14)
    expect(page.locator(".at-who")).to_contain_text("of log.jsonl, and scripted read them")
    expect(page.locator(".at-running")).to_contain_text("The map lacks 4")
    expect(page.locator(ROWS)).to_have_count(18)
    page.locator(ROWS).first.click()
    expect(page.locator(".at-detail")).to_contain_text("Diagnosis")
    assert report.study_report(study)["trustworthiness"]["n"] == 14
    observe_study(study, logs.observer())
    assert report.study_report(study)["trustworthiness"]["n"] == 18
