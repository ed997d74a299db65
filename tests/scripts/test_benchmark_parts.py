import zipfile
from dataclasses import replace

import pytest

from scripts.benchmarks.__main__ import Experiment, add_parts, still_to_run
from scripts.benchmarks.assets import write_assets
from scripts.benchmarks.figures import figures
from scripts.benchmarks.measuring import measure_part
from scripts.benchmarks.parts import read_parts, write_part
from skillrag.analysis import report, shipped
from skillrag.analysis.benchmarks import benchmark_report
from skillrag.analysis.encoding import from_json, to_json
from skillrag.analysis.maps import projection
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.trace import Question
from tests.planted import checked_study, planted_study, without_umap
from tests.scripted import LIBRARY, knows, runtime_of, script

RUNS = ("skill", *FORCED_RUNS)


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    without_umap(monkeypatch)
    monkeypatch.setattr(projection, "_tsne", projection._umap)


def through_files(study, folder, runs=RUNS):
    """In two parts, which overlap."""
    whole = measure_part(study.name, study, runs, states=True)
    write_part(replace(whole, questions=whole.questions[:20]), folder)
    write_part(replace(whole, questions=whole.questions[10:]), folder)
    return read_parts(folder)[study.name]


def test_a_stopped_benchmark_goes_on_on_another_machine_and_stores_no_text(tmp_path, monkeypatch):
    names = [f"Oda{n}" for n in range(25)]
    questions = [
        Question(f"q{n}", f"Where was {it} raised?", ("Tromso",)) for n, it in enumerate(names)
    ]
    experiment, folder = Experiment("nq", questions, LIBRARY), tmp_path / "parts"

    def machine(name):
        monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / name))
        return runtime_of(script(knows("Tromso", "Tromso")))

    whole = machine("whole")
    add_parts(whole, experiment, tmp_path / "whole parts", lambda: False)
    first, needed = machine("first"), len(whole.model.requests)
    add_parts(first, experiment, folder, lambda: len(first.model.requests) > 0.9 * needed)
    assert 0 < len(still_to_run(experiment, folder)) <= 5
    second = machine("second")
    add_parts(second, experiment, folder, lambda: False)
    assert len(second.model.requests) <= needed / 5
    measured = read_parts(folder)["nq"].questions
    assert [list(it.outcomes) for it in measured] == [list(METHODS)] * 25
    stored = b"".join(zipfile.ZipFile(it).read("part.npy") for it in folder.glob("*.npz")).lower()
    assert not any(word in stored for word in (b"oda", b"raised", b"tromso"))


def test_parts_give_the_figures_of_their_study(tmp_path):
    study = planted_study("nq")
    part = through_files(study, tmp_path / "parts", ("single", "probing", *RUNS))
    write_assets([part], tmp_path)
    expected = report.study_report(study)
    rows = to_json(benchmark_report(tmp_path))["rows"]
    for stage, areas in expected["gate"].items():
        assert rows["nq"]["gate"][stage]["auroc"] == rows["in_domain"]["gate"][stage]["auroc"]
        assert rows["nq"]["gate"][stage]["auroc"] == pytest.approx(areas["auroc"])
    assert any(areas["auroc"] for areas in expected["gate"].values())
    assert not any(areas["auroc"] for areas in rows["out_of_domain"]["gate"].values())
    found, whole = figures({"nq": part})["nq"], from_json(report.Report, expected)
    assert found["skill: right"] == whole.methods["skill"]["right"]
    assert found["fixed by the router's skill"] == whole.routing.fixed["planted router"]
    assert found["fixed by always focus"] == whole.routing.fixed["always focus"]
    assert found["fixed by any skill"] == whole.routing.fixed["best possible"]
    assert found["router - best fixed skill"].value == pytest.approx(0.75 - 0.25)


def test_another_retriever_is_compared_with_bm25_on_the_questions_that_both_ran():
    def part(name, single, skill):
        whole = measure_part(name, planted_study(name, len(single)), ("single", "skill"), False)
        for it, first, second in zip(whole.questions, single, skill, strict=True):
            it.outcomes["single"] |= {"acc": first, "all_support_found": 1 - first}
            it.outcomes["skill"] |= {"acc": second, "all_support_found": 1 - second}
        return whole

    bm25 = part("nq", [0, 0, 0, 1, 1, 1], [0, 1, 1, 1, 0, 0])
    found = figures({"nq": bm25, "nq-hybrid": part("nq-hybrid", [1, 1, 0, 0], [1, 1, 1, 1])})
    gaps = {name: (it.value, it.n) for name, it in found["nq-hybrid"].items() if "BM25" in name}
    assert gaps == {
        "single - single with BM25: ACC": (0.25, 4),
        "single - skill with BM25: ACC": (-0.25, 4),
        "skill - skill with BM25: ACC": (0.25, 4),
        "single - single with BM25: all support found": (-0.25, 4),
        "single - skill with BM25: all support found": (0.25, 4),
        "skill - skill with BM25: all support found": (-0.25, 4),
    }


def test_parts_give_the_separability_and_purity_of_their_study(tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    study = checked_study("nq")
    part = measure_part("nq", study, RUNS, states=True)
    expected = from_json(report.Report, report.study_report(study))
    write_assets([through_files(study, tmp_path / "parts")], tmp_path)
    found = shipped.shipped_failures()
    for target, test in expected.separability.items():
        assert (found.separability[target].classes, found.separability[target].n) == (
            test.classes,
            test.n,
        )
        assert found.separability[target].score == pytest.approx(test.score, abs=0.1)
    assert found.separability["evidence"].reply_only is not None
    assert found.maps[3].purity["evidence"].value == pytest.approx(
        expected.purity["evidence"].value, abs=0.05
    )
    assert figures({"nq": part})["nq"]["all support is there: probes"].value == 1


def test_benchmark_failures_ship_as_points_with_no_text(tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    parts = [through_files(checked_study(it, 30), tmp_path / "parts") for it in ("nq", "2wiki")]
    write_assets(parts, tmp_path)
    text = (tmp_path / "failures.json").read_text()
    assert not any(word in text for word in ("What is item", "gold", '"lead"', "Text."))
    found = shipped.shipped_failures()
    assert (found.questions, len(found.rows), len(found.maps)) == (60, 84, 2 * 3 * 3)
    assert {(row.id, row.data_set) for row in found.rows} > {("nq/q0", "NQ"), ("2wiki/q0", "2Wiki")}
    assert found.maps[0].purity["evidence"].value > 0.9
    claim = report.study_report(planted_study("s", 1))["benchmark_failures"]["claim"]
    assert claim["findings"][0]["answer"] == "Not counted"

    with pytest.raises(SkillRagError, match="2wiki ran with another setup"):
        write_assets([parts[0], replace(parts[1], setup=parts[1].setup | {"k": 2})], tmp_path)
    assert (tmp_path / "failures.json").read_text() == text
