from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from scripts.ship import ship_planted, ship_study
from skillrag.analysis import report, shipped
from skillrag.analysis.maps import projection
from skillrag.analysis.maps import study_maps as maps
from skillrag.calibration.planted_study import run_planted_study
from skillrag.errors import SkillRagError
from skillrag.loop.gates import unit_scale
from skillrag.settings import Settings
from skillrag.study.marks import mark_answer
from skillrag.study.packed_states import PackedStates, pack_states
from skillrag.study.panel_runs import hard_questions
from skillrag.study.store import Study
from tests.planted import checked_study, noticing_model, planted_study, shelves, without_umap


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
