"""The trajectory tab's parts, without a browser."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from skillrag.analysis.maps.similar_failures import SimilarFailures
from skillrag.corpus.store import index, open_collection
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.study import live_runs
from skillrag.study.marks import marks_of
from skillrag.study.running import run_study
from skillrag.tasks import Progress
from skillrag.trace import Fork, Question, trace_from_json
from skillrag.ui.display import timeline
from skillrag.ui.server.model_service import ModelService
from skillrag.ui.shared.recordings import open_recording
from skillrag.ui.shared.similar_failures import similar_failures_html
from skillrag.ui.tabs.trajectory import export
from skillrag.ui.tabs.trajectory.comparison import MAX_COLUMNS, RunComparison
from skillrag.ui.tabs.trajectory.forking import ForkPoint
from skillrag.ui.tabs.trajectory.links import Link, parse_link
from skillrag.ui.tabs.trajectory.neighbours import neighbours_of
from skillrag.ui.tabs.trajectory.view import ComparisonView
from skillrag.ui.tabs.trajectory.word_diff import Piece, word_diff
from tests.scripted import LIBRARY, knows, run, runtime_of, script

QUESTION = "Where did the director of Red Ferry grow up?"
SAY = script(knows("Tromso", "Tromso"))
HOSTILE = "<img src=//example.invalid/x onerror=alert(1)></style><script>alert(2)</script>"


def index_library(tmp_path, passages=LIBRARY.passages):
    rows = [{"id": each.id, "title": each.title, "text": each.text} for each in passages]
    path = tmp_path / "library.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    index([path], "library")


@pytest.fixture
def service():
    service = ModelService()
    service.runtime = runtime_of(SAY)
    return service


@pytest.fixture
def comparison(tmp_path, service):
    """A study of one question, which fails for want of the passage `lind`."""
    index_library(tmp_path)
    question = Question("q", QUESTION, ("Tromso",), ("lind",))
    run_study(
        service.runtime, "mine", [question], open_collection("library"), ["skill"], Settings()
    )
    return RunComparison.open(Link("mine", "q"), service)


def fork(comparison, index=1, parent=None, **changes):
    point = ForkPoint(comparison, parent or comparison.columns[0], index)
    made = point.fork(point.blank_form().model_copy(update=changes))
    list(comparison.run_fork(point.column, *made))
    return comparison.columns[1]


def test_a_word_diff_ignores_case_and_punctuation():
    assert word_diff("When is the film out?", "when is the movie out Japan") == [
        Piece("same", "when is the "),
        Piece("removed", "film "),
        Piece("added", "movie "),
        Piece("same", "out "),
        Piece("added", "Japan"),
    ]
    assert word_diff("年假天数", "年假申请")[0] == Piece("same", "年假")


@given(st.text("ab 年?"), st.text("ab 年?"))
def test_a_word_diff_spells_out_the_new_query(before, after):
    pieces = word_diff(before, after)
    assert "".join(it.text for it in pieces if it.change != "removed") == after.lstrip()


def test_a_link_survives_any_question_id():
    link = Link("mine", "a&b=c, 年 #1", ("skill", "kept-0"))
    assert parse_link(f"__theme=dark&{link}") == link
    assert parse_link("__theme=dark") is None


def test_stored_runs_come_back_whole_and_the_oldest_make_way(home, monkeypatch):
    trace = run(SAY, QUESTION)
    trace = replace(trace, rounds=(replace(trace.rounds[0], states=None), *trace.rounds[1:]))
    first = live_runs.store_live_run(trace, "digest")
    back = live_runs.open_live_run(first)
    assert (back.trace, back.digest, back.trace.rounds[0].states) == (trace, "digest", None)
    np.testing.assert_array_equal(back.trace.rounds[1].states, trace.rounds[1].states)

    with closing(sqlite3.connect(home / "runs.sqlite")) as database:
        (size,) = database.execute("SELECT size FROM runs").fetchone()
        monkeypatch.setattr(live_runs, "MAX_BYTES", 2 * size)
        later = [live_runs.store_live_run(trace, "digest") for _ in range(2)]
        assert [live_runs.open_live_run(each).trace for each in later] == [trace, trace]
        assert database.execute("SELECT count(DISTINCT serial) FROM states").fetchone() == (2,)
        with pytest.raises(SkillRagError, match="not kept here"):
            live_runs.open_live_run(first)
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(SkillRagError, match="upgrade Skill-RAG"):
        live_runs.open_live_run(later[0])


def test_an_emptied_store_of_runs_is_named_as_damaged(home):
    name = live_runs.store_live_run(run(SAY, QUESTION), "digest")
    (home / "runs.sqlite").write_bytes(b"")
    with pytest.raises(SkillRagError, match="is damaged"):
        live_runs.open_live_run(name)


def test_bad_links_name_their_fault(comparison):
    study = comparison.link.study
    other = live_runs.store_live_run(replace(comparison.columns[0].trace, question="Another?"), "")
    for link, message in {
        Link("nowhere", "q"): "Unknown study",
        Link("../up", "q"): "cannot name a study",
        Link(study, "absent"): "has no question 'absent'",
        Link(study, "q", ("wide",)): "has no wide trace",
        Link(study, "q", ("kept-0",)): "not kept here",
        Link(study, "q", ("skill", other)): "different questions",
        Link(study, "q", ("skill",) * (MAX_COLUMNS + 1)): "At most",
    }.items():
        with pytest.raises(SkillRagError, match=message):
            RunComparison.open(link, ModelService())


def test_a_link_to_a_run_that_only_an_earlier_recording_had_opens_the_others():
    finished = set(open_recording("starter").study.finished())
    easy = min(id_ for id_, _ in finished if (id_, "free") not in finished)
    for runs, shown in {("probing", "free"): ["probing"], ("free", "invented"): ["skill"]}.items():
        columns = RunComparison.open(Link("starter", easy, runs), ModelService()).columns
        assert [column.run for column in columns] == shown
        assert "no “Free diagnosis”" in columns[0].warning


def test_each_field_of_the_form_reaches_the_branch(service, comparison):
    original = comparison.columns[0]
    assert fork(comparison).trace.fork == Fork(1)
    assert fork(comparison, query="Oda Lind").trace.rounds[1].queries == ("Oda Lind",)
    assert fork(comparison, skill="exit").trace.outcome == "abstained"
    assert fork(comparison, threshold=0.0).trace.outcome == "answered"
    linked = fork(comparison, retriever="links").trace
    assert linked.settings == replace(original.trace.settings, retriever="links")
    branch = fork(comparison, drop=("film",), pin=("lind",))
    assert branch.trace.answer == "Tromso"
    assert [each.id for each in branch.trace.rounds[1].set_aside] == ["film"]
    assert comparison.columns[:2] == [original, branch]

    again = fork(comparison, parent=branch).trace.fork
    assert (again.drop, [each.id for each in again.pin]) == (("film",), ["lind"])
    reopened = RunComparison.open(comparison.link, ModelService())
    assert [column.trace for column in reopened.columns] == [
        column.trace for column in comparison.columns
    ]


@pytest.mark.parametrize(
    ("index", "changes", "message"),
    [
        (9, {}, "no round 10"),
        (2, {}, "Choose a skill"),
        (1, {"skill": "guess"}, "Unknown skill"),
        (1, {"query": "x" * 1001}, "The query has 1,001 characters"),
        (1, {"drop": ("fees",)}, "no passage 'fees' to drop"),
        (1, {"pin": ("absent",)}, "no passage 'absent' to pin"),
        (1, {"pin": ("film",), "drop": ("film",)}, "both dropped and pinned"),
        (1, {"threshold": float("nan")}, "from 0 to 1"),
        (1, {"retriever": "oracle"}, "Unknown retriever"),
    ],
)
def test_a_bad_fork_is_refused_before_it_starts(service, comparison, index, changes, message):
    with pytest.raises(SkillRagError, match=message):
        fork(comparison, index, **changes)
    assert len(comparison.columns) == 1


def test_the_form_says_what_stands_in_the_way(service, comparison, tmp_path, home, monkeypatch):
    def form():
        point = ForkPoint(comparison, comparison.columns[0], 1)
        page = LexborHTMLParser(point.html(point.blank_form()))
        said = " ".join(node.text() for node in page.css(".sr-message"))
        return said, page.css_first("button[value=fork][disabled]") is None

    assert form() == ("", True)
    runtime, service.runtime = service.runtime, None
    assert form()[0].startswith("No model is loaded") and not form()[1]
    monkeypatch.setattr(ModelService, "progress", Progress("Downloading"))
    assert form() == ("The model is not ready yet. The fork starts when it is.", True)

    service.runtime, made = runtime, runtime.fingerprint
    runtime.fingerprint = replace(made, model=replace(made.model, name="other", revision="other"))
    assert "made with scripted, not other" in form()[0] and not form()[1]

    runtime.fingerprint = made
    index_library(tmp_path, LIBRARY.passages[:3])
    assert "has changed since this run" in form()[0] and form()[1]
    shutil.rmtree(home / "collections")
    assert "collection is gone" in form()[0] and not form()[1]
    assert (
        "It was directed by Oda Lind"
        in LexborHTMLParser(ComparisonView(comparison).columns()[0]).text()
    )


def test_forks_keep_their_numbers_in_a_link(service, comparison):
    first, *_ = [fork(comparison, query=query) for query in ("ferry", "Oda", "Lind")]
    comparison.close(column=first.key)
    reopened = RunComparison.open(parse_link(str(comparison.link)), service)
    assert [column.title for column in reopened.columns] == ["Skill-RAG", "Fork 3", "Fork 2"]
    assert fork(reopened, query="sons").title == "Fork 4"


def test_a_run_that_cannot_be_stored_is_still_shown(service, comparison, home):
    (home / "runs.sqlite").write_bytes(b"not a database" * 100)
    branch = fork(comparison, pin=("lind",))
    assert (branch.trace.answer, comparison.link.runs) == ("Tromso", ("skill",))
    assert "The link leaves this run out" in ComparisonView(comparison).columns()[1]


def test_undoing_a_mark_of_support_leaves_no_trace(comparison):
    comparison.mark_support(column=comparison.columns[0].key, passage="lind", on=False)
    comparison.mark_support(column=comparison.columns[0].key, passage="film", on=True)
    comparison = RunComparison.open(comparison.link, ModelService())
    assert comparison.known.support == ("film",)
    comparison.mark_support(column=comparison.columns[0].key, passage="lind", on=True)
    comparison.mark_support(column=comparison.columns[0].key, passage="film", on=False)
    assert (comparison.known.support, marks_of("library")) == (("lind",), [])


def test_exports_hold_every_run_and_keep_text_as_text(service, comparison):
    service.runtime = runtime_of(script(lambda _: (f"Answer: {HOSTILE}", 0.99)))
    fork(comparison, query=HOSTILE)
    traces = [trace_from_json(json.dumps(each)) for each in json.loads(export.as_json(comparison))]
    assert traces == [column.trace for column in comparison.columns]
    page = LexborHTMLParser(export.as_html(comparison))
    assert page.css("script, img, link, button, [src], [href], [onerror]") == []
    assert page.css(".sr-answer")[1].text() == HOSTILE


def test_a_trajectory_lists_the_similar_failures_that_ask_does(monkeypatch):
    recording = open_recording("starter")
    own = recording.map.failures[0]
    comparison = RunComparison.open(Link("starter", own.trace.id), ModelService())
    nearest = neighbours_of(comparison, comparison.columns[0], own.index).nearest
    on_ask = similar_failures_html(recording, own.trace.question, own.trace.rounds[: own.index + 1])
    listed = [it.text(deep=False).strip() for it in LexborHTMLParser(on_ask).css("li")]
    assert [each.question for each in nearest] == listed
    assert len({*listed} - {own.trace.question}) == 5
    assert neighbours_of(comparison, comparison.columns[0], 0) is None

    ids = [each.question_id for each in nearest]
    fixes = dict(zip(ids, [("focus",), ("rewrite", "focus"), (), None, ()], strict=True))
    monkeypatch.setattr(SimilarFailures, "fixed_by", lambda _, it: fixes.get(it.trace.id))
    summary = LexborHTMLParser(ComparisonView(comparison).columns()[0]).css_first(
        ".sr-similar summary"
    )
    assert re.findall(r"\w+ fixed \d", " ".join(summary.text().split())) == [
        "focus fixed 2",
        "rewrite fixed 1",
        "skill fixed 2",
    ]


def test_the_prompt_routers_choice_is_shown_where_recorded():
    trace = run(SAY, QUESTION)
    last = trace.rounds[-1]

    def second_opinion(choice):
        routed = replace(last, routing=replace(last.routing, prompt_choice=choice))
        html = timeline.Timeline.of(replace(trace, rounds=(routed,)), None).html()
        return [
            node.text().split()[-1] for node in LexborHTMLParser(html).css(".sr-second-opinion")
        ]

    assert second_opinion(None) == []
    assert second_opinion(last.routed) == ["same."]
    assert second_opinion("focus")[0].endswith("focus")


def test_streamed_text_places_no_round_again(monkeypatch):
    calls = []
    monkeypatch.setattr(timeline, "path_of", lambda _, rounds, __: calls.append(len(rounds)))
    growing, frames = timeline.Timeline(QUESTION), 0
    for event in runtime_of(SAY, pause=1e-6).ask(QUESTION, LIBRARY, "probing", Settings(rounds=1)):
        growing.add(event)
        growing.path(None)
        frames += 1
    assert calls == [0, 1, 2] and frames > 10
