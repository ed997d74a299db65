import gzip
import json
import subprocess
import sys

import pytest

import skillrag
from skillrag.cli import main
from skillrag.loop.runtime import Runtime
from tests.conftest import SMALL_MODEL
from tests.scripted import knows, runtime_of, script


@pytest.fixture
def scripted(monkeypatch):
    say = script(knows("nine crowns", "nine \x1b[31mcrowns"))
    monkeypatch.setattr(Runtime, "load", lambda *_: runtime_of(say))


@pytest.fixture
def json_of(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def shop(tmp_path, json_of):
    """A collection named shop, and the path of questions about it."""
    passages = [
        {"id": "fee", "title": "Tariff", "text": "Late books cost nine crowns."},
        {"id": "hours", "title": "Hours", "text": "Doors open at ten."},
    ]
    with gzip.open(tmp_path / "p.jsonl.gz", "wt") as file:
        file.writelines(json.dumps(row) + "\n" for row in passages)
    assert json_of("index", tmp_path / "p.jsonl.gz", "--name", "shop")["passages"] == 2
    questions = [
        {
            "id": "a",
            "question": "What do late books cost?",
            "answers": ["nine"],
            "support": ["fee"],
        },
        {"id": "b", "question": "Doors?", "answers": ["x"], "support": ["fee", "hours"]},
        {"id": "c", "question": "Anything else?"},
    ]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, questions)))
    return tmp_path / "q.jsonl"


def test_search_and_recall(shop, json_of):
    (hit,) = json_of("search", "late book", "--collection", "shop")
    assert (hit["id"], hit["title"]) == ("fee", "Tariff")
    assert json_of("search", "zzyzx") == []
    found = json_of("recall", shop, "--collection", "shop")
    assert (found["questions"], found["recall"], found["complete"]) == (2, 0.75, 0.5)


def test_ask_prints_steps_for_people_and_a_trace_for_programs(shop, scripted, json_of, capsys):
    asking = ["ask", "What do late books cost?", "--collection", "shop"]
    trace = json_of(*asking, "--preset", "paper", "--rounds", "2")
    assert (trace["outcome"], trace["rounds"][1]["passages"][0]["id"]) == ("answered", "fee")
    assert (trace["settings"]["k"], trace["settings"]["rounds"]) == (5, 2)
    assert main(asking) == 0
    printed = capsys.readouterr().out
    assert "Round 2: search" in printed
    assert "Probably wrong: " in printed
    assert "\x1b" not in printed


def test_study_export_and_report(shop, scripted, json_of, capsys):
    methods = ["--method", "none", "--method", "skill"]
    json_of("study", shop, "--name", "s", "--collection", "shop", *methods, "--limit", "2")
    assert main(["export", "s"]) == 0
    traces = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [t["id"] + t["method"] for t in traces] == ["anone", "askill", "bnone", "bskill"]
    report = json_of("report", "s")
    assert (report["methods"]["skill"]["acc"], report["methods"]["none"]["acc"]) == (0.5, 0)
    assert set(report["separability"]["skill"]) >= {"score", "shuffled", "text_only", "p"}


def test_score_takes_predictions_as_given(tmp_path, json_of):
    rows = [{"prediction": text, "answers": ["Graz"]} for text in ("Graz", "Answer: Graz", "")]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    expected = {"questions": 3, "em": 1 / 3, "acc": 2 / 3, "f1": 5 / 9}
    assert json_of("score", tmp_path / "p.jsonl") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "  "], "blank"),
        (["ask", "why " * 300], "limit is 1,000"),
        (["ask", "Why?", "--collection", "nope"], "no collection named 'nope'"),
        (["ask", "Why?", "-k", "0"], "k must be"),
        (["ask", "Why?", "--threshold", "nan"], "threshold must be"),
        (["study", "starter", "--name", "starter"], "built in"),
        (["study", "absent.jsonl", "--name", "s"], "absent.jsonl"),
        (["report", "nope"], "Unknown study 'nope'"),
    ],
)
def test_an_error_is_one_line_and_comes_before_the_model_loads(arguments, message, capsys):
    assert main([*arguments, "--json"]) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    (line,) = printed.err.splitlines()
    assert message in line


def test_light_commands_import_nothing_heavy():
    code = (
        "import sys; from skillrag.cli import main; main(['search', 'kettle']);"
        "sys.exit(bool({'torch', 'umap', 'gradio', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_the_python_api(tmp_path, scripted):
    (tmp_path / "fees.md").write_text("# Tariff\n\nLate books cost nine crowns.")
    assert skillrag.index(tmp_path / "fees.md", name="mine") == 1
    with pytest.warns(UserWarning, match="no trained gate"):
        rag = skillrag.SkillRag()
    trace = rag.ask("Late books?", collection="mine", settings=skillrag.Settings(k=1))
    assert isinstance(trace, skillrag.Trace)
    assert trace.citation.source.startswith("fees.md")


@pytest.mark.model
def test_bench_replays_real_runs_both_ways(json_of):
    results = json_of("bench", "--model", SMALL_MODEL, "--limit", "1", "--rounds", "1", "-k", "1")
    batch = results["batch"]
    ratio = batch["plain_seconds_per_question"] / batch["seconds_per_question"]
    assert results["speedup"]["batch"] == pytest.approx(ratio)
    assert results["interactive"]["read_tokens"] < results["interactive"]["prompt_tokens"] / 2
    assert results["text"]["perplexity_ratio"] == pytest.approx(1, abs=0.08)
    assert results["text"]["same_top_token"] > 0.8
