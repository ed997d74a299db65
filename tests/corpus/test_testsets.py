"""Other tools' test sets are questions with support, and never passages."""

import json
import shutil
from pathlib import Path

import pytest

from skillrag.corpus.store import index, open_collection
from skillrag.errors import SkillRagError
from skillrag.ingest.questions import read_questions

FAULTS = Path(__file__).parent / "faults"
BEIR = FAULTS / "beir"
ASKED = "When does the north ferry leave?"
FERRY = "The north ferry leaves at seven and carries forty bicycles."
RAGAS = {"user_input": ASKED, "reference_contexts": [f"<1-hop>\n\n{FERRY}"], "reference": "seven"}
OLD_RAGAS = {"question": ASKED, "contexts": [FERRY], "ground_truth": "seven"}
SETS = {
    "ragas": RAGAS,
    "old ragas": OLD_RAGAS | {"metadata": [{"source": "x"}]},
    "ragas by columns": {key: [value] for key, value in OLD_RAGAS.items()},
    "pandas to_json": {key: {"0": value} for key, value in RAGAS.items()},
    "deepeval": [{"input": ASKED, "expected_output": "seven", "context": [FERRY]}],
    "llamaindex": {
        "examples": [{"query": ASKED, "reference_contexts": [FERRY], "reference_answer": "seven"}]
    },
    "llamaindex pairs": {
        "queries": {"1": ASKED},
        "corpus": {"n1": FERRY, "n2": "Bins."},
        "relevant_docs": {"1": ["n1"]},
        "responses": {"1": "seven"},
    },
}


@pytest.mark.parametrize("name", [*SETS, "ragas-testset.csv"])
def test_a_test_set_is_skipped_and_then_finds_its_support(tmp_path, json_of, name):
    path = FAULTS / name
    if name in SETS:
        (path := tmp_path / "set.json").write_text(json.dumps(SETS[name]))
    indexed = index([BEIR / "corpus.jsonl", path], "c")
    assert indexed.passages == 3
    assert [each.why for each in indexed.skipped] == [
        "it holds questions for a study, not passages."
    ]
    (question,) = read_questions(path)
    assert (question.question, question.answers, question.support) == (ASKED, ("seven",), (FERRY,))
    assert json_of("recall", str(path), "--collection", "c", "-k", "1")["recall"] == 1


def test_what_a_system_retrieved_is_not_support(tmp_path):
    (tmp_path / "log.json").write_text(json.dumps(OLD_RAGAS | {"answer": "nine"}))
    (question,) = read_questions(tmp_path / "log.json")
    assert (question.answers, question.support) == (("seven",), ())


@pytest.mark.parametrize("given", ["queries.jsonl", "qrels/test.tsv", ""])
def test_beir(json_of, given):
    indexed = index([BEIR], "c")
    assert (indexed.passages, len(indexed.skipped)) == (3, 2)
    result = json_of("recall", str(BEIR / given), "--collection", "c", "-k", "1")
    assert (result["questions"], result["recall"]) == (2, 1)


def test_beir_splits_and_passages_judged_irrelevant(tmp_path):
    folder, notes = shutil.copytree(BEIR, tmp_path / "beir"), []
    header = "query-id\tcorpus-id\tscore\n"
    (folder / "qrels" / "dev.tsv").write_text(header + "q1\td1\t1\n")
    (folder / "qrels" / "test.tsv").write_text(header + "q2\td2\t0\nq2\td3\t2\n")
    (question,) = read_questions(folder / "queries.jsonl", notes.append)
    assert (question.id, question.support) == ("q2", ("d3",))
    assert "test.tsv does not list were left out: 1. For another split" in notes[0]
    assert [each.id for each in read_questions(folder / "qrels" / "dev.tsv")] == ["q1"]
    (folder / "queries.jsonl").unlink()
    with pytest.raises(SkillRagError, match=r"no queries\.jsonl near it"):
        read_questions(folder / "qrels" / "dev.tsv")


def test_a_faq_and_passages_about_queries_are_still_indexed(tmp_path):
    (tmp_path / "faq.csv").write_text("question,answer,reference\nOpen?,Daily,See the door\n")
    (tmp_path / "queries.csv").write_text("id,text\n1,Slow queries are logged.\n")
    assert index([tmp_path / "faq.csv", tmp_path / "queries.csv"], "c").passages == 2


def test_numpy_lists_and_flashrag_results(json_of):
    index([BEIR], "c")
    questions = FAULTS / "numpy-list-questions.csv"
    assert read_questions(questions)[0].support == ("d1", "d3")
    assert json_of("recall", str(questions), "--collection", "c")["recall"] == 1
    for name in ("numpy-list-predictions.csv", "flashrag-results.json"):
        assert json_of("score", str(FAULTS / name))["em"] == 1


def test_every_sheet_is_read():
    questions = read_questions(FAULTS / "questions-three-sheets.xlsx")
    assert [(each.question, *each.answers) for each in questions[1:]] == [
        ("A two?", "b"),
        ("B one?", "c"),
        ("B two?", "d"),
        ("List the VPN steps",),
        ("How to reset?",),
    ]


def test_source_is_support_where_it_names_a_file_or_a_passage(tmp_path):
    index([BEIR], "c")
    sources = ["corpus.jsonl, line 3", "d2", "gone.pdf", "corpus", "hotpot_dev.json"]
    path = tmp_path / "q.json"
    path.write_text(json.dumps([{"question": "Why?", "source": each} for each in sources]))
    questions = open_collection("c").resolved(read_questions(path))
    assert [each.support for each in questions] == [("d3",), ("d2",), ("gone.pdf",), (), ()]
    assert [each.source for each in questions] == sources
