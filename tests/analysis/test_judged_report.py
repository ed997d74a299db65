"""Which figures are the paper's, which are the judge's, and what is left out."""

from collections import Counter
from dataclasses import replace

import pytest

from skillrag.analysis import cache, report
from skillrag.analysis.maps.failure_table import failure_rows
from skillrag.analysis.maps.study_maps import mapped_rounds
from skillrag.analysis.metrics import measure
from skillrag.analysis.report import study_report
from skillrag.diagnosis.breakdown import breakdown
from skillrag.grading import verdicts
from skillrag.grading.judgement import Judgement
from skillrag.grading.refusals import REFUSAL
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.marks import mark_answer
from skillrag.trace import Question
from tests.planted import EVERY_RUN, planted_question, planted_study, without_umap
from tests.scripted import run, script


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    without_umap(monkeypatch)


@pytest.fixture
def doubt(monkeypatch):
    """The judge cannot tell any answer against the reference "ore"."""
    match, unsure = verdicts.match, Judgement(None, 0.5, "It may be.", "cannot tell")
    monkeypatch.setattr(
        verdicts, "match", lambda *given: unsure if "ore" in given[1] else match(*given)
    )
    yield
    verdicts.judgement.cache_clear()


def mixed_question(n):
    """Those that no skill fixes have no answer, and q0 and q4 have one that is in doubt."""
    question = planted_question(n)
    if n % 5 == 3:
        return replace(question, answers=(), kind="unanswerable")
    return replace(question, answers=("ore",)) if n in (0, 4) else question


@pytest.mark.parametrize(
    ("answer", "confidence", "reference", "acc", "right"),
    [
        ("25 days", 0.99, "5", True, False),
        ("seven years", 0.99, "7 years", False, True),
        ("Oda", 0.1, "Oda", True, False),
    ],
)
def test_acc_is_the_papers_and_right_is_the_judges(answer, confidence, reference, acc, right):
    question = Question("q", "How long, or who?", (reference,))
    trace = run(script(lambda _: (f"Answer: {answer}", confidence)), question.question, "single")
    measures = measure(trace, question)
    assert (measures["acc"], measures["right"]) == (acc, right)
    assert measures["wrong_while_confident"] == (confidence > 0.5 and not right)


def test_what_the_judge_cannot_tell_is_left_out_and_counted(doubt):
    study = planted_study("s", 20, ask=mixed_question)
    result = study_report(study)
    counts, shares = result["verdicts"]["skill"], result["methods"]["skill"]["intervals"]
    assert counts == {"right": 18, "wrong": 0, "unjudged": 2, "cannot_tell": 2}
    assert [(shares[it]["value"], shares[it]["n"]) for it in ("right", "acc")] == [
        (1, 18),
        (14 / 16, 16),
    ]
    assert result["differences"]["skill - probing"]["right"] == pytest.approx(11 / 18)
    assert len(breakdown(study, "skill").judged(True)) == counts["right"]

    assert result["gate_curves"]["before"]["cannot_tell"] == 2
    assert result["gate"]["before"]["intervals"]["auroc"]["n"] == 18
    baseline = result["thresholds"]["after"]["baseline"]
    assert (baseline["accuracy"], baseline["cannot_tell"]) == (shares["right"], 2)
    assert result["cannot_tell_if_fixed"] == 1
    assert result["routing"]["fixed"]["best possible"]["n"] == 11
    rows = failure_rows(study, [it for it in mapped_rounds(study) if not it.accepted])
    assert Counter(row.result for row in rows) == {
        "right": 11,
        "rightly declined": 4,
        "cannot tell": 1,
    }
    assert {row.final_answer for row in rows if row.result == "rightly declined"} == {REFUSAL}

    panel = result["panels"]["panels"]["C"]
    assert (panel["right"]["value"], panel["right"]["n"], panel["cannot_tell"]) == (1, 11, 2)

    mark_answer("nowhere", "What is item 4?", "gold", False)
    assert study_report(study)["verdicts"]["skill"] == counts | {
        "wrong": 1,
        "unjudged": 1,
        "cannot_tell": 1,
    }


def test_the_panels_show_unanswerable_questions_apart_and_share_one_set_of_questions():
    def ask(n):
        return mixed_question(n) if n % 5 == 3 else planted_question(n)

    planted_study("s", 25, recorded=20, ask=ask)
    runs = [run for run in EVERY_RUN if run != "free"]
    panels = study_report(planted_study("s", 25, runs=runs, ask=ask))["panels"]
    assert (panels["questions"], panels["left_out"]) == (16, 4)
    a, _, c, _ = each = panels["panels"].values()
    assert len({frozenset(point["id"] for point in it["points"]) for it in each}) == 1
    assert (a["still_wrong"], c["still_wrong"]) == ({"fixable": 12}, {})
    assert {(it["right"]["n"], it["unanswerable"], it["unanswerable_declined"]) for it in each} == {
        (12, 4, 4)
    }


def test_a_stored_analysis_is_made_again_when_the_judge_changes(monkeypatch):
    study = planted_study("s", 5, runs=("skill", *FORCED_RUNS))
    analyse, made = report.analyse, []
    monkeypatch.setattr(report, "analyse", lambda *given: made.append(1) or analyse(*given))
    for judge in (cache.JUDGE, cache.JUDGE, cache.JUDGE + 1):
        monkeypatch.setattr(cache, "JUDGE", judge)
        study_report(study)
    assert len(made) == 2
