import json
from dataclasses import replace

import numpy as np
import pytest

from skillrag.analysis import report
from skillrag.analysis.benchmarks import benchmark_report
from skillrag.analysis.encoding import to_json
from skillrag.analysis.fixability import study_fixes
from skillrag.analysis.maps import projection
from skillrag.analysis.maps import study_maps as maps
from skillrag.analysis.maps.failure_table import failure_rows
from skillrag.analysis.maps.study_maps import mapped_rounds, study_map
from skillrag.analysis.report import analyse, store_analysis, study_report
from skillrag.cli import main
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.marks import mark_answer
from skillrag.study.running import run_study
from skillrag.study.store import Study
from skillrag.trace import Question
from tests.planted import planted_question, planted_study, without_umap
from tests.scripted import LIBRARY, runtime_of, script


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    without_umap(monkeypatch)


def forbid_work(monkeypatch):
    monkeypatch.setattr(maps, "project", lambda *_: pytest.fail("a map was fitted again"))
    monkeypatch.setattr(report, "analyse", lambda *_: pytest.fail("the study was analysed again"))


def test_a_planted_study_is_reported_as_it_was_planted(capsys):
    result = study_report(planted_study("s"))
    assert result["claim"]["verdict"] == "holds"
    assert {name: it["classes"] for name, it in result["separability"].items()} == {
        "skill": {"decompose": 12, "exit": 12, "focus": 12, "rewrite": 12},
        "fixable": {"fixable": 36, "irreducible": 12},
        "fixed_by": {"decompose": 12, "focus": 12, "rewrite": 12},
        "evidence": {},
    }
    assert result["trustworthiness"]["value"] > 0.7

    panels = result["panels"]["panels"]
    assert (result["panels"]["questions"], result["panels"]["missing"]) == (48, [])
    assert [panel["right"]["value"] for panel in panels.values()] == [0, 0, 0.75, 0]
    assert panels["A"]["still_wrong"] == {"fixable": 36, "irreducible": 12}
    assert panels["C"]["still_wrong"] == {"irreducible": 12}
    # On one shared projection, a question's points in two panels fall in the same island.
    a, c = (np.array([[it["x"], it["y"]] for it in panels[name]["points"]]) for name in "AC")
    nearest = np.linalg.norm(a[:, None] - c, axis=-1).argmin(1)
    assert (nearest % 4 == np.arange(48) % 4).all()

    before = result["gate_curves"]["before"]
    assert before["roc"]["as_run"] == {"wrong_passed": 0, "right_passed": 1, "threshold": 0.5}
    assert [(it["value"], it["n"]) for it in before["calibration"]] == [(0, 48), (1, 12)]

    assert main(["report", "s", "--full"]) == 0
    assert result["claim"]["sentence"] in capsys.readouterr().out


def test_a_study_of_noise_does_not_support_the_claim():
    result = study_report(planted_study("s", gap=0, runs=("skill", "probing", *FORCED_RUNS)))
    assert result["claim"]["verdict"] == "does not hold"
    assert result["panels"]["missing"] == ["free", "invented"]
    assert [it["recorded"] for it in result["panels"]["panels"].values()] == [True, False] * 2


@pytest.mark.parametrize(
    "runs", [(), ("none", *FORCED_RUNS), ("single",), ("probing", *FORCED_RUNS), ("skill",)]
)
def test_a_study_without_answers_or_some_methods_is_still_reported(runs, capsys):
    planted_study("s", 15, runs=runs, ask=lambda n: replace(planted_question(n), answers=()))
    assert main(["report", "s", "--json"]) == 0
    result = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert result["claim"]["verdict"] == "untested"
    assert set(result["thresholds"].values()) == {None}
    assert result["panels"]["note"]
    assert result["separability"]["fixable"]["score"] is None


def test_a_replayed_threshold_is_what_running_with_it_gives():
    questions = [Question(f"q{n}", f"Who sank ferry {n}x?", ("Oda",)) for n in range(12)]

    def attempt(task):
        random = np.random.default_rng(list(task.encode()))
        return f"Answer: {random.choice(['Oda', 'no'])}", random.uniform(0.05, 1)

    def reported(threshold):
        say = script(attempt, ["focus"], focus="x\nMissing: Oda Lind")
        methods, settings = ("single", "skill"), Settings(threshold=threshold)
        name = f"at{threshold}"
        return study_report(run_study(runtime_of(say), name, questions, LIBRARY, methods, settings))

    recorded = reported(0.8)
    points = {it["threshold"]: it for it in recorded["thresholds"]["loop"]["points"]}
    assert 0.8 <= max(points) < 1
    usual = recorded["methods"]["skill"]["searches"]
    for threshold in (0.2, 0.5, max(points)):
        real, point = reported(threshold)["methods"]["skill"], points[threshold]
        assert point["accuracy"]["value"] == pytest.approx(real["right"])
        assert point["answered"]["value"] == pytest.approx(1 - real["unsure"] - real["abstained"])
        assert point["accuracy_when_answering"] == real["intervals"]["accuracy_when_answering"]
        assert point["saved"]["value"] == pytest.approx(1 - real["searches"] / usual)
    assert points[0.2]["saved"]["value"] > points[0.5]["saved"]["value"] > 0

    first, *_, last = recorded["thresholds"]["first_gate"]["points"]
    assert (first["saved"]["value"], last["saved"]["value"]) == (1, 0)
    assert last["accuracy"]["value"] == recorded["methods"]["single"]["right"]

    # Each gate's sweep spans every threshold, and passes through the run as it was recorded.
    for gate in ("before", "after"):
        sweep = recorded["thresholds"][gate]
        by_threshold = {it.pop("threshold"): it for it in sweep["points"]}
        assert (min(by_threshold), sweep["recorded"], max(by_threshold)) == (0, 0.8, 1)
        assert by_threshold[0.8] == sweep["baseline"]
        assert sweep["baseline"]["accuracy"] == recorded["methods"]["skill"]["intervals"]["right"]
        assert (by_threshold[0.8]["cut_short"], by_threshold[1]["cut_short"] > 0) == (0, True)
        assert by_threshold[1]["answered"]["value"] < sweep["baseline"]["answered"]["value"]


def test_results_are_stored_until_a_trace_or_a_mark_changes_them(monkeypatch):
    study = planted_study("s", 20, recorded=15, runs=("skill", *FORCED_RUNS))
    store_analysis(study)
    with monkeypatch.context() as patch:
        forbid_work(patch)
        assert study_report(study)["methods"]["skill"]["intervals"]["acc"]["n"] == 15
        stored = [
            study_map(study, None, n, name) for n in range(3) for name in projection.PROJECTIONS
        ]
        assert len({each.coordinates.tobytes() for each in stored}) == 6
    planted_study("s", 20, runs=("skill", *FORCED_RUNS))
    assert study_report(study)["methods"]["skill"]["acc"] == 16 / 20
    assert (study_fixes(study)["q1"].skills, study_fixes(study)["q3"].skills) == (
        ("decompose",),
        (),
    )

    mark_answer("nowhere", "What is item 3?", "lead", True)
    assert study_report(study)["methods"]["skill"]["acc"] == 17 / 20
    row = failure_rows(study, [it for it in mapped_rounds(study) if not it.accepted])[3]
    assert (row.id, row.result, row.fixable) == ("q3", "wrongly declined", "already right")


def test_methods_are_paired_only_where_both_answers_are_judged():
    def unanswered(n):
        return replace(planted_question(n), answers=())

    study = planted_study("s", 2, runs=("none", "skill"), ask=unanswered)
    mark_answer("nowhere", "What is item 0?", "gold", False)
    result = study_report(study)
    assert result["methods"]["skill"]["acc"] == 0
    assert result["differences"]["skill - none"]["acc"] is None


def test_points_stay_put_while_a_study_grows_until_it_doubles_or_ends():
    def points(recorded):
        return study_map(planted_study("s", 60, runs=("skill",), recorded=recorded)).coordinates

    first, grown, doubled, later, ended = map(points, (20, 35, 40, 55, 60))
    assert (len(first), len(grown)) == (16, 28)
    assert (grown[:16] == first).all()
    assert np.linalg.norm(first - grown[16], axis=1).argmin() % 4 == 0
    assert (doubled[:16] != first).any()
    assert (later[:32] == doubled).all()
    assert (ended[:32] != doubled).any()


def test_the_shipped_studys_stored_report_is_current_and_marks_leave_its_file_alone(monkeypatch):
    study = Study.open("starter")
    with monkeypatch.context() as patch:
        forbid_work(patch)
        stored = study_report(study)
    fresh = analyse(study)
    assert set(fresh) <= set(stored)
    assert stored["purity"]["topic"] == pytest.approx(fresh["purity"]["topic"])
    for name, target in fresh["separability"].items():
        assert stored["separability"][name]["holds"] == target["holds"]
    for counts in ("skills", "verdicts", "cannot_tell_if_fixed"):
        assert stored[counts] == fresh[counts]
    for method, row in fresh["methods"].items():
        assert stored["methods"][method] | {"intervals": 0} == pytest.approx(row | {"intervals": 0})

    trace = next(study.traces("skill"))
    mark_answer("starter", trace.question, "a new answer", True)
    monkeypatch.setattr(report, "analyse", lambda *_: fresh | {"skills": {"marked": 1}})
    assert study_report(study)["skills"] == {"marked": 1}
    forbid_work(monkeypatch)
    assert study_report(study)["skills"] == {"marked": 1}


def test_benchmarks_are_pooled_and_paired_beside_the_paper(tmp_path):
    def record(name, **right):
        rows = [
            {"id": str(n), "method": method, "acc": acc, "em": 0, "searches": 1}
            for method, its in right.items()
            for n, acc in enumerate(its)
        ]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)) + "\n")

    record("hotpotqa", skill=[True, True, True, False], single=[True, False, False, False])
    record("nq", single=[True, True], skill=[True, False])
    (tmp_path / "setup.json").write_text('{"model": "tiny"}')
    result = to_json(benchmark_report(tmp_path))
    hotpot, pool, absent = (result["rows"][name] for name in ("hotpotqa", "in_domain", "2wiki"))
    assert (result["model"], hotpot["methods"]["skill"]["acc"]) == ("tiny", 0.75)
    assert hotpot["paper"]["skill"] == {"em": 0.242, "acc": 0.461}
    assert (pool["questions"], pool["missing"]) == (6, ["triviaqa"])
    assert pool["differences"]["skill - single"]["acc"] == pytest.approx(1 / 6)
    assert pool["paper"]["skill"]["acc"] == pytest.approx((0.461 + 0.497) / 2)
    assert (absent["methods"], absent["paper"]["probing"]["acc"]) == ({}, 0.389)


def test_a_damaged_benchmark_file_is_named(tmp_path):
    (tmp_path / "nq.jsonl").write_text('{"id": "1", "method": "none", "acc": 1}\n{"id": "2"}')
    with pytest.raises(SkillRagError, match=r"nq\.jsonl, line 2"):
        benchmark_report(tmp_path)
    (tmp_path / "nq.jsonl").unlink()
    (tmp_path / "nq-gate.jsonl").write_text('{"question": "1"}')
    with pytest.raises(SkillRagError, match=r"nq-gate\.jsonl, line 1"):
        benchmark_report(tmp_path)
