import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from scripts.ship import ship_failures, ship_outcomes, ship_planted, ship_study
from skillrag.analysis import report, shipped
from skillrag.analysis.benchmarks import benchmark_report
from skillrag.analysis.encoding import to_json
from skillrag.analysis.maps import projection
from skillrag.analysis.maps import study_maps as maps
from skillrag.calibration.planted_study import run_planted_study
from skillrag.errors import SkillRagError
from skillrag.loop.gates import unit_scale
from skillrag.loop.methods import METHODS
from skillrag.settings import Settings
from skillrag.study.marks import mark_answer
from skillrag.study.packed_states import PackedStates, pack_states
from skillrag.study.panel_runs import hard_questions
from skillrag.study.running import run_study
from skillrag.study.store import Study
from skillrag.trace import Question
from tests.planted import checked_study, noticing_model, planted_study, shelves, without_umap
from tests.scripted import LIBRARY, knows, runtime_of, script


def test_a_shipped_study_reports_the_same_from_fewer_states_with_no_work(tmp_path, monkeypatch):
    without_umap(monkeypatch)
    source = planted_study("s")
    expected = report.study_report(source)
    mark_answer("nowhere", "What is item 4?", "silver", True)
    ship_study(source, tmp_path / "shipped.sqlite")
    monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / "a user's"))
    monkeypatch.delattr(maps, "project")
    monkeypatch.delattr(report, "analyse")
    copy = Study("starter", tmp_path / "shipped.sqlite")
    found = report.study_report(copy)
    for part in ("methods", "skills", "gate"):
        assert found[part] == expected[part]
    for target, result in expected["separability"].items():
        assert found["separability"][target]["classes"] == result["classes"]
    assert found["panels"]["questions"] == expected["panels"]["questions"] > 0
    hard = hard_questions(copy, copy.questions())
    stated = {it.id: it for it in copy.traces("probing", states=True)}
    assert {key for key, it in stated.items() if it.rounds[-1].states is not None} == set(hard)
    longest = max(map(stated.get, hard), key=lambda trace: len(trace.rounds))
    *earlier, last = longest.rounds
    assert earlier and all(each.states is None for each in earlier) and last.states is not None


def test_packed_states_keep_small_differences_beside_a_huge_dimension(tmp_path):
    (trace,) = islice(planted_study("s").traces("skill"), 1)
    states = np.random.default_rng(0).normal(size=(50, 2, 32)).astype(np.float32)
    states[..., 0] += 1000
    traces = [
        replace(trace, id=str(n), rounds=(replace(trace.rounds[0], states=each),))
        for n, each in enumerate(states)
    ]
    pack_states([("skill", each) for each in traces], tmp_path / "s.states")
    packed = PackedStates(tmp_path / "s.states")
    found = np.stack([packed.of(each.id, "skill")[0] for each in traces])
    expected = unit_scale(states)
    assert (abs(found - expected) / expected.std(0))[..., 1:].max() < 0.02
    assert packed.of("0", "probing") == {}


def test_damaged_packed_states_are_named(tmp_path):
    (tmp_path / "s.states").write_bytes(b"half")
    with pytest.raises(SkillRagError, match=r"s\.states is damaged"):
        PackedStates(tmp_path / "s.states").of("0", "skill")


def test_benchmark_outcomes_hold_numbers_and_no_text(tmp_path):
    questions = [Question("q1", "Where was Oda Lind raised?", ("Tromso",), ("lind",))]
    runtime = runtime_of(script(knows("Tromso", "Tromso")))
    ship_outcomes(run_study(runtime, "nq", questions, LIBRARY, METHODS, Settings()), tmp_path)
    assert len((tmp_path / "nq.jsonl").read_text().splitlines()) == len(METHODS)
    text = "".join(path.read_text() for path in tmp_path.glob("*.json*"))
    assert "Oda" not in text and "Tromso" not in text
    assert benchmark_report(tmp_path) != benchmark_report(tmp_path / "absent")


def test_shipped_outcomes_give_the_gate_figures_of_their_study(tmp_path, monkeypatch):
    without_umap(monkeypatch)
    source = planted_study("nq")
    ship_outcomes(source, tmp_path)
    expected = report.study_report(source)["gate"]
    rows = to_json(benchmark_report(tmp_path))["rows"]
    assert rows["nq"]["gate"] == rows["in_domain"]["gate"] == expected
    assert any(areas["auroc"] for areas in expected.values())
    assert not any(areas["auroc"] for areas in rows["out_of_domain"]["gate"].values())


def test_a_question_with_a_method_still_to_run_is_not_shipped(tmp_path):
    questions = [Question(key, f"Where was {key} raised?", ("Tromso",)) for key in ("Oda", "Ivo")]
    runtime = runtime_of(script(knows("Tromso", "Tromso")))
    run_study(runtime, "nq", questions[:1], LIBRARY, METHODS, Settings())
    ship_outcomes(run_study(runtime, "nq", questions, LIBRARY, ["none"], Settings()), tmp_path)
    assert benchmark_report(tmp_path).rows["nq"].questions == 1


def ship_part(folder, home, keys, monkeypatch, add, k=3):
    monkeypatch.setenv("SKILLRAG_HOME", str(folder / home))
    questions = [Question(key, f"Where was {key} raised?", ("Tromso",)) for key in keys]
    runtime = runtime_of(script(knows("Tromso", "Tromso")))
    ship_outcomes(run_study(runtime, "nq", questions, LIBRARY, METHODS, Settings(k=k)), folder, add)
    return [
        [json.loads(line)[key] for line in (folder / name).read_text().splitlines()]
        for name, key in (("nq.jsonl", "id"), ("nq-gate.jsonl", "question"))
    ]


def test_a_benchmark_run_in_parts_holds_each_question_once(tmp_path, monkeypatch):
    ship_part(tmp_path, "a", ["Oda", "Ivo"], monkeypatch, add=True)
    in_parts = ship_part(tmp_path, "b", ["Ivo", "Una"], monkeypatch, add=True)
    assert all(set(keys) == {"Oda", "Ivo", "Una"} for keys in in_parts)
    assert in_parts == ship_part(tmp_path, "c", ["Oda", "Ivo", "Una"], monkeypatch, add=False)
    replaced = ship_part(tmp_path, "d", ["Una"], monkeypatch, add=False)
    assert all(set(keys) == {"Una"} for keys in replaced)


def test_a_part_with_other_settings_is_refused_and_nothing_changes(tmp_path, monkeypatch):
    ship_part(tmp_path, "a", ["Oda"], monkeypatch, add=True)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.json*")}
    with pytest.raises(SkillRagError, match="another setup"):
        ship_part(tmp_path, "b", ["Ivo"], monkeypatch, add=True, k=2)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.json*")} == before


def test_a_shipped_study_keeps_its_check_turns_map(tmp_path, monkeypatch):
    without_umap(monkeypatch)
    monkeypatch.setattr(projection, "_tsne", projection._umap)
    ship_study(checked_study("s", 20), tmp_path / "shipped.sqlite")
    monkeypatch.delattr(maps, "project")
    copy = Study("starter", tmp_path / "shipped.sqlite")
    assert [maps.study_map(copy, turn=it).turn for it in (None, "attempt")] == ["check", "attempt"]


def plant(model, collection, knows=True):
    runtime, (passages, questions) = noticing_model(knows), shelves(8, collection)
    runtime.model.info = replace(runtime.model.info, name=model, revision=model)
    questions = [replace(it, question=f"{collection}: {it.question}") for it in questions]
    return run_planted_study(runtime, f"{model}-{collection}", questions, passages, Settings())


def test_planted_results_ship_by_model_with_no_text(tmp_path):
    small, large = ([plant(it, name, it == "large") for name in "ab"] for it in ("small", "large"))
    for studies in (small[:1], large, small):
        ship_planted(studies, tmp_path)
    found = shipped.shipped_planted(tmp_path)
    assert {model: list(it.unseen) for model, it in found.items()} == {
        "small": ["a", "b"],
        "large": ["a", "b"],
    }
    assert found["small"].p > 0.05 > found["large"].p
    text = (tmp_path / "planted.json").read_text()
    assert not any(word in text for word in ("lamp", "Ulm", "Bern", "sign"))
    for studies, why in [
        ([small[0], large[1]], "another setup"),
        ([small[0], small[0]], "one collection"),
        ([planted_study("s", 2)], "not a planted study"),
    ]:
        with pytest.raises(SkillRagError, match=why):
            ship_planted(studies, tmp_path)
    assert (tmp_path / "planted.json").read_text() == text


def test_benchmark_failures_ship_as_points_with_no_text(tmp_path, monkeypatch):
    without_umap(monkeypatch)
    monkeypatch.setattr(projection, "_tsne", projection._umap)
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    ship_failures([checked_study(name, 30) for name in ("nq", "2wiki")], tmp_path)
    text = (tmp_path / "failures.json").read_text()
    assert not any(word in text for word in ("What is item", "gold", '"lead"', "Text."))
    found = shipped.shipped_failures()
    assert (found.questions, len(found.rows), len(found.maps)) == (60, 84, 2 * 3 * 3)
    assert {(row.id, row.data_set) for row in found.rows} > {("nq/q0", "NQ"), ("2wiki/q0", "2Wiki")}
    assert found.maps[0].purity["evidence"].value > 0.9
    claim = report.study_report(planted_study("s", 1))["benchmark_failures"]["claim"]
    assert claim["findings"][0]["answer"] == "Not counted"
