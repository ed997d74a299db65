from skillrag.settings import METHODS, Settings
from skillrag.study import maps, report
from skillrag.study.benchmarks import benchmark_report
from skillrag.study.running import run_study
from skillrag.study.shipping import ship_outcomes, ship_study
from skillrag.study.store import Study
from skillrag.trace import Question
from tests.planted import planted_study, without_umap
from tests.scripted import LIBRARY, knows, runtime_of, script


def test_a_shipped_study_reports_the_same_from_fewer_states_with_no_work(tmp_path, monkeypatch):
    without_umap(monkeypatch)
    source = planted_study("s")
    expected = report.study_report(source)
    ship_study(source, tmp_path / "shipped.sqlite")
    monkeypatch.delattr(maps, "project")
    monkeypatch.delattr(report, "analyse")
    shipped = Study("starter", tmp_path / "shipped.sqlite")
    found = report.study_report(shipped)
    for part in ("methods", "skills", "gate"):
        assert found[part] == expected[part]
    for target, result in expected["separability"].items():
        assert found["separability"][target]["classes"] == result["classes"]
    assert found["panels"]["questions"] == expected["panels"]["questions"] > 0
    longest = max(shipped.traces("probing", states=True), key=lambda trace: len(trace.rounds))
    *earlier, last = longest.rounds
    assert earlier and all(each.states is None for each in earlier) and last.states is not None


def test_benchmark_outcomes_hold_numbers_and_no_text(tmp_path):
    questions = [Question("q1", "Where was Oda Lind raised?", ("Tromso",), ("lind",))]
    runtime = runtime_of(script(knows("Tromso", "Tromso")))
    ship_outcomes(run_study(runtime, "nq", questions, LIBRARY, METHODS, Settings()), tmp_path)
    text = (tmp_path / "nq.jsonl").read_text()
    assert len(text.splitlines()) == len(METHODS)
    assert "Oda" not in text and "Tromso" not in text
    assert benchmark_report(tmp_path) != benchmark_report(tmp_path / "absent")
