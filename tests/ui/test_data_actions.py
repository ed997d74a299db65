from dataclasses import replace
from threading import Event

import pytest

from skillrag.corpus.store import collection_names, index, open_collection
from skillrag.errors import SkillRagError
from skillrag.tasks import silent
from skillrag.ui.server.model_service import ModelService
from skillrag.ui.tabs.data import plans, uploads
from skillrag.ui.tabs.data.plans import Plan, study_progress
from skillrag.ui.tabs.data.uploads import Upload
from tests import faults
from tests.scripted import runtime_of, script


@pytest.fixture
def upload(tmp_path, monkeypatch):
    folder = tmp_path / "gradio"
    folder.mkdir()
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(folder))

    def make(name, text="Some words."):
        path = folder / str(len(list(folder.iterdir())))
        path.write_text(text)
        return Upload(name=name, size=len(text), path=str(path))

    return make


def add(*files):
    return uploads.add("docs", files, silent)


def texts():
    return {each.source.partition(",")[0]: each.text for each in open_collection("docs").passages}


def test_namesakes_in_two_folders_are_added_updated_and_removed(upload, home):
    add(upload("a/x.txt", "One."), upload("b/x.txt", "Two."))
    indexed = add(upload("a/x.txt", "Three."))
    assert (indexed.read, indexed.unchanged) == (("a/x.txt",), ("b/x.txt",))
    assert texts() == {"a/x.txt": "Three.", "b/x.txt": "Two."}
    uploads.remove("docs", "b/x.txt", silent)
    add(upload("c.txt", "Four."))
    assert texts() == {"a/x.txt": "Three.", "c.txt": "Four."}


def test_a_broken_file_replaces_nothing_and_is_reported_once(upload):
    add(upload("x.json", '[{"text": "Good."}]'), upload("y.txt"))
    indexed = add(upload("x.json", "[{"), upload("z.pdf", "not a PDF"))
    assert [each.file for each in indexed.skipped] == ["x.json", "z.pdf"]
    assert add(upload("w.txt")).skipped == ()
    assert texts()["x.json"] == "Good."


def test_if_nothing_can_be_read_nothing_is_kept(upload, home):
    with pytest.raises(SkillRagError, match="Nothing could be read"):
        add(upload("z.pdf", "not a PDF"))
    assert collection_names() == ["starter"]
    assert list(home.rglob("*.pdf")) == []


@pytest.mark.parametrize(
    "name",
    [
        "../x.txt",
        "a/../../x.txt",
        "..\\x.txt",
        "/x.txt",
        "",
        "a\0.txt",
        ".lock",
        "x" * 300 + ".txt",
    ],
)
def test_no_name_leaves_the_folder(upload, tmp_path, name):
    indexed = add(upload(name), upload("good.txt"))
    assert len(indexed.skipped) == 1
    assert list(tmp_path.rglob("*.txt")) == [uploads.folder_of("docs") / "good.txt"]


def test_only_uploaded_files_can_be_named(upload, tmp_path):
    (private := tmp_path / "private.txt").write_text("Who am I?")
    for path in (private, tmp_path / "gradio" / ".." / "private.txt"):
        stray = Upload(name="x.txt", path=str(path))
        assert "not among the uploaded files" in add(stray).skipped[0].why
        with pytest.raises(SkillRagError, match="not among the uploaded files"):
            uploads.questions_in(stray)


def test_files_that_the_page_held_back_get_their_reason(upload):
    skipped = add(Upload(name="a.png", size=5), Upload(name="b.md", size=10**9)).skipped
    assert ".png files are not read" in skipped[0].why
    assert "more than 50 MB" in skipped[1].why


def test_removing_a_file_indexed_in_place_leaves_it_on_disk(upload, tmp_path):
    (own := tmp_path / "own.txt").write_text("Mine.")
    index([own], "docs")
    add(upload("x.txt"))
    uploads.remove("docs", "own.txt", silent)
    assert list(texts()) == ["x.txt"]
    assert own.exists()


@pytest.mark.parametrize("name", ["starter", "../x", ""])
def test_some_collections_cannot_be_changed(home, name):
    with pytest.raises(SkillRagError, match=r"built in|cannot name"):
        uploads.check_changeable(name)
    assert not home.exists()


def test_a_study_waits_for_the_model_stops_and_resumes_in_a_new_server(tmp_path):
    loaded, office, questions = Event(), faults.collection(tmp_path), faults.QUESTIONS.values()

    def stopping(task):
        if "locker" in task:
            service.stop_study()
        return faults.attempt(task)

    service = ModelService(lambda *_: loaded.wait(60) and runtime_of(script(stopping), width=1))
    service.load(None, None)
    plan, settings = Plan(("single", "skill"), True), replace(faults.SETTINGS, rounds=3)
    run = plans.start_study(service, "s", list(questions), office, plan, settings)
    assert run.progress.doing == "Waiting for the model"
    with pytest.raises(SkillRagError, match="'s' is running"):
        plans.start_study(service, "other", list(questions), office, plan, settings)
    loaded.set()
    assert run.wait(60)
    assert [(run.problem, each.done, each.total) for each in study_progress()] == [(None, 5, 10)]

    service = ModelService(lambda *_: runtime_of(script(faults.attempt)))
    service.load(None, None)
    run = plans.resume_study(service, "s")
    assert run.wait(60)
    assert [(run.problem, each.done, each.plan) for each in study_progress()] == [(None, 10, plan)]


def test_a_study_without_a_model_says_so(tmp_path):
    questions, plan = list(faults.QUESTIONS.values()), Plan(("skill",), False)
    office = faults.collection(tmp_path)
    run = plans.start_study(ModelService(), "s", questions, office, plan, faults.SETTINGS)
    assert run.wait(60)
    assert run.problem == "No model is loaded."


def test_a_folder_uploaded_again_loses_only_the_files_that_left_it(upload):
    add(*map(upload, ["a/x.txt", "a/deep/y.txt", "a/z.txt", "b/x.txt", "c.txt"]))
    with pytest.raises(SkillRagError, match="chunk size"):
        uploads.add("docs", [upload("a/x.txt")], silent, (5, 0), whole_folders=True)
    uploads.add("docs", [Upload(name="a/logo.png")], silent, whole_folders=True)
    assert uploads.uploaded_copy("docs", "a/deep/y.txt")

    again = [upload("a/x.txt"), Upload(name="a/z.txt", size=10**9)]
    assert uploads.add("docs", again, silent, whole_folders=True).removed == ("a/deep/y.txt",)
    assert list(texts()) == ["a/x.txt", "a/z.txt", "b/x.txt", "c.txt"]
    assert not uploads.uploaded_copy("docs", "a/deep/y.txt")
