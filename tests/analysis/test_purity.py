"""What a map groups its points by, what its regions are called, and what neighbours predict."""

from dataclasses import replace

import numpy as np
import pytest

from skillrag.analysis.fixability import study_fixes
from skillrag.analysis.maps.failure_table import failure_rows
from skillrag.analysis.maps.purity import purity, what_separates
from skillrag.analysis.maps.regions import evidence_regions, regions
from skillrag.analysis.maps.similar_failures import SimilarFailures
from skillrag.analysis.maps.study_maps import mapped_layer, study_map
from skillrag.analysis.report import study_report
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.trace import LOGGED, Estimate
from tests.planted import checked_study, planted_study, without_umap


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    without_umap(monkeypatch)


def test_purity_is_its_definition_worked_out_point_by_point():
    random = np.random.default_rng(0)
    labels = random.choice(["a", "a", "b", "c", None], 120).tolist()
    questions = [f"q{n}" for n in random.integers(50, size=120)]
    points = random.normal(size=(120, 2)) + [[2 * (it == "a"), 0] for it in labels]
    known, shares, chances = [n for n in range(120) if labels[n]], [], []
    for n in known:
        others = [m for m in known if questions[m] != questions[n]]
        others.sort(key=lambda m: np.linalg.norm(points[m] - points[n]))
        alike = [labels[m] == labels[n] for m in others]
        shares.append(np.mean(alike[:10]))
        chances.append(np.mean(alike))
    found = purity(points, labels, questions)
    assert found.value == pytest.approx(
        (np.mean(shares) - np.mean(chances)) / (1 - np.mean(chances))
    )
    assert 0 < found.low < found.value < found.high


def test_a_questions_own_rounds_do_not_make_a_map_pure():
    random = np.random.default_rng(0)
    points = np.repeat(random.normal(size=(60, 2)), 12, axis=0)
    labels = np.repeat(random.choice(["a", "b"], 60), 12).tolist()
    assert purity(points, labels, list(map(str, range(720)))).value == 1
    assert abs(purity(points, labels, [str(n // 12) for n in range(720)]).value) < 0.25
    assert purity(points, ["a"] * 720, list(map(str, range(720)))) is None
    assert purity(points[:10], ["a", "b"] * 5, list("0123456789")) is None


def test_the_statement_says_what_does_and_does_not_separate():
    def figure(value, low):
        return Estimate(value, low, 1, 99)

    found = {"evidence": figure(0.17, 0.1), "topic": figure(0.58, 0.5), "skill": figure(0.1, -0.01)}
    assert what_separates(found) == (
        "This map groups points by topic (0.58). "
        "It groups points only weakly by how much of the evidence was found (0.17). "
        "It does not group points by the skill that was chosen next (0.10)."
    )
    assert what_separates({"topic": None}) == ""


def test_the_default_map_is_of_the_check_turn_and_its_router_is_named():
    study = checked_study("s")
    drawn, report = study_map(study), study_report(study)
    assert (drawn.turn, len(drawn.failures), len(drawn.rounds)) == ("check", 48, 84)
    for purities in (report["purity"], report["purity_among_failures"]):
        assert purities["evidence"] > 0.9 > 0.2 > max(purities["topic"], purities["skill"])
    papers = study_map(study, turn="attempt")
    assert (papers.points != drawn.points).all()
    assert (drawn.layer, papers.layer, mapped_layer(LOGGED, "check", 3)) == (2, 1, 1)

    evidence, skill = (report["separability"][name] for name in ("evidence", "skill"))
    assert (evidence["turn"], evidence["holds"], skill["turn"]) == ("check", True, "attempt")
    assert (skill["router_reading_states"], skill["holds"]) == ("diagnosis", True)
    assert "The “diagnosis” router reads hidden states" in skill["note"]
    assert report["claim"]["findings"][0]["answer"] == "Not counted"
    assert "3 of 3 tests" in report["claim"]["sentence"]

    names = [it.facts for it in regions(drawn.points, failure_rows(study, drawn.rounds))]
    assert {facts[0] for facts in names} == {
        f"evidence {state} in 100%" for state in ("missing", "partial", "complete")
    }
    assert ["evidence complete in 100%", "100% accepted"] in names


def test_a_region_is_named_only_by_what_holds_for_most_of_it():
    study = checked_study("s")
    rows = failure_rows(study, study_map(study).failures)[:20]
    points = np.repeat([[0.0, 0.0], [9.0, 1.0]], 10, axis=0)
    left = [
        replace(row, evidence="missing", data_set="north", fixed_here_by=fixed)
        for row, fixed in zip(rows, ["focus, rewrite", "rewrite", "no skill", ""] * 2 + [""] * 2)  # noqa: B905
    ]
    right = [
        replace(
            row, evidence=("missing", "partial")[n % 2], data_set="abc"[n % 3], fixed_here_by=""
        )
        for n, row in enumerate(rows[10:])
    ]
    assert sorted((it.x, it.facts) for it in regions(points, left + right)) == [
        (
            0,
            ["evidence missing in 100%", "rewrite fixed 4 of 6"],
        ),
        (9, ["evidence mixed", "100% turned down"]),
    ]
    mixed = [replace(row, data_set="north") for row in right]
    assert {it.facts[0] for it in regions(points, mixed + right)} == {
        "100% from “north”",
        "evidence mixed",
    }
    guessed = [replace(row, evidence="not known", observed_evidence="partial") for row in rows]
    assert regions(points, guessed)[0].facts[0] == "evidence looks partial in 100%"


def test_on_the_small_map_parts_with_the_same_evidence_share_one_name():
    points = np.repeat([[0.0, 0.0], [9.0, 0.0], [18.0, 0.0], [27.0, 0.0], [9.0, 40.0]], 20, axis=0)
    evidence = ["missing"] * 60 + ["missing", "complete"] * 10 + ["not known"] * 20
    assert sorted((it.x, it.y, it.facts) for it in evidence_regions(points, evidence)) == [
        (9, 0, ["evidence mostly missing"]),
        (27, 0, ["evidence mixed"]),
    ]


@pytest.mark.parametrize(("gap", "helps"), [(3, True), (0, False)])
def test_similar_failures_predict_the_fix_only_where_states_hold_it(gap, helps):
    study = planted_study("s", gap=gap, runs=("skill", *FORCED_RUNS))
    found = study_report(study)["similar_failures"]
    assert (found["helps"], found["by_best_skill"]["value"]) == (helps, 0.25)
    assert found["by_neighbours"]["value"] == 0.75 or not helps
    assert ("not a clearly better" in found["sentence"]) != helps

    drawn = study_map(study)
    similar, own = SimilarFailures(drawn, study_fixes(study)), drawn.failures[0]
    nearest = similar.nearest(own.round, own.trace.question)
    assert len({each.trace.id for each in nearest} - {own.trace.id}) == 5
    assert (similar.votes(nearest) == [("rewrite", 5)]) == helps
    assert similar.nearest(own.trace.rounds[0], own.trace.question) == []
