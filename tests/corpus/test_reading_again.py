"""Files are read again when the chunking changes, or when an earlier release read them."""

import json
from dataclasses import replace

import pytest

import skillrag
from skillrag.cli import main
from skillrag.corpus import changes, updating
from skillrag.corpus.store import index, open_collection
from skillrag.errors import SkillRagError
from skillrag.ingest import limits, record_passages
from skillrag.ingest.chunks import Chunking
from skillrag.ingest.questions import read_questions
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.study.store import collection_of
from skillrag.trace import Question
from tests.scripted import runtime_of, script
from tests.storage.contents import NAME

TEXT = " ".join(f"Rule {number} is about the IT desk." for number in range(30))


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    for name in ("a.txt", "b.txt"):
        (folder / name).write_text(TEXT)
    return folder


def index_as_released(paths, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(changes, "READERS_VERSION", 1)
        patch.setattr(updating, "TERMS_VERSION", 1)
        patch.setattr(record_passages, "is_test_set", lambda _: False)
        index(paths, "c")


def longest():
    return max(len(passage.text) for passage in open_collection("c").passages)


def test_chunking_is_remembered_and_a_new_one_reads_every_file_again(docs, json_of):
    skillrag.index(docs, name="c", chunk_size=200, chunk_overlap=0)
    (docs / "c.txt").write_text(TEXT)
    assert index([docs], "c").read == ("c.txt",)
    assert longest() <= 200
    assert len(json_of("index", "--name", "c", "--chunk-size", "400")["read"]) == 3
    assert 200 < longest() <= 400
    assert index([docs], "c", chunk_size=400).read == ()
    index([docs], "fresh", chunk_size=400, chunk_overlap=0)
    assert open_collection("fresh").digest == open_collection("c").digest


def test_a_file_that_has_gone_keeps_its_chunks_and_is_named(docs):
    index([docs], "c")
    (docs / "b.txt").unlink()
    result = index([], "c", chunk_size=120)
    assert open_collection("c").chunking == Chunking(120, 30)
    assert result.read == ("a.txt",)
    assert "no longer at" in result.skipped[0].why
    assert result.warnings == ("b.txt: its earlier passages stay in the collection.",)
    with pytest.raises(SkillRagError, match="less than the chunk size"):
        index([], "c", chunk_overlap=120)


@pytest.mark.parametrize("how", ["no paths", "the same folder", "a moved folder"])
def test_indexing_again_brings_unchanged_files_up_to_date(docs, monkeypatch, capsys, how):
    (docs / "set.json").write_text(json.dumps({"user_input": "Who?", "reference": "Oda"}))
    index_as_released([docs], monkeypatch)
    main(["search", "IT", "--collection", "c"])
    assert "skillrag index --name c" in capsys.readouterr().err
    assert open_collection("c").search("IT", 1) == []

    folder = docs.rename(docs.with_name("moved")) if how == "a moved folder" else docs
    result = index([] if how == "no paths" else [folder], "c")
    assert (result.read, result.removed) == (("a.txt", "b.txt"), ("set.json",))
    collection = open_collection("c")
    assert collection.search("IT", 1) and not collection.search("Oda", 1)
    assert collection.outdated() is None


@pytest.mark.parametrize("sample", ["0.1.0"], indirect=True)
def test_a_released_collection_keeps_its_terms_until_it_is_indexed_again(sample):
    before = open_collection(NAME)
    assert before.bm25.version == 1 and not before.search("年", 1)
    assert "camelCase" in before.outdated()
    index([], NAME)
    after = open_collection(NAME)
    assert after.search("年", 1) and after.digest == before.digest


def test_a_study_resumes_with_its_own_terms_and_newly_read_answers(docs, tmp_path, monkeypatch):
    def study(name, questions):
        runtime = runtime_of(script(lambda _: "Answer: no"))
        return run_study(runtime, name, questions, open_collection("c"), ["single"], Settings())

    (path := tmp_path / "q.csv").write_text("question,Expected output\nIT?,a\nWhich IT?,b\n")
    index_as_released([docs], monkeypatch)
    study("old", [Question("1", "IT?")])
    index([docs], "c")
    old, new = (study(name, read_questions(path)) for name in ("old", "new"))
    assert [each.answers for each in old.questions()] == [("a",), ("b",)]
    assert not old.trace("2", "single").rounds[-1].passages
    assert new.trace("2", "single").rounds[-1].passages
    assert [collection_of(each).bm25.version for each in (old, new)] == [1, 2]
    with pytest.raises(SkillRagError, match="question 1 has changed"):
        study("old", [replace(old.questions()[0], question="HR?")])


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("p.jsonl", "", '{{"id": {}, "text": "Tea."}}\n'),
        ("p.csv", "id;text\n", '{};"Tea\nfor two"\n'),
    ],
)
def test_too_many_records_are_refused_before_any_is_read(tmp_path, monkeypatch, name, head, row):
    monkeypatch.setattr(limits, "PASSAGES", 5)
    (path := tmp_path / name).write_text(head + "".join(map(row.format, range(5))))
    assert index([path], "c").passages == 5
    path.write_text(head + "".join(map(row.format, range(6))))
    monkeypatch.delattr(record_passages, "_ready_made")
    with pytest.raises(SkillRagError, match="at most 5 passages"):
        index([path], "c")
