import pytest

from skillrag.corpus.store import collection_names, delete_collection, index, open_collection
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.study import marks
from skillrag.study.running import run_study
from skillrag.study.store import Study, cache_folder, delete_study, study_names, study_path
from skillrag.trace import Question
from tests.scripted import runtime_of


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes.txt").write_text("Wages arrive monthly.")
    index([tmp_path / "notes.txt"], "c")
    return tmp_path / "notes.txt"


def study(name, meanwhile=lambda: None):
    def say(request):
        meanwhile()
        return "Answer: monthly"

    questions = [Question("q", f"When do wages arrive at {name}?")]
    return run_study(runtime_of(say), name, questions, open_collection("c"), ["single"], Settings())


def filled(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size]


def test_a_collection_goes_with_its_uploads_and_nothing_else(notes, home):
    index([notes], "other")
    (home / "uploads" / "c").mkdir(parents=True)
    (home / "uploads" / "c" / "copy.txt").write_text("A copy.")
    marks.mark_answer("c", "When?", "monthly", True)
    study("s")
    delete_collection("c")
    assert collection_names() == ["starter", "other"]
    assert filled(home / "collections" / "c") == filled(home / "uploads") == []
    assert notes.exists() and marks.marks_of("c") and Study.open("s").finished()
    with pytest.raises(SkillRagError, match="no collection named 'c'"):
        delete_collection("c")
    assert index([notes], "c").read == ("notes.txt",)


def test_a_study_goes_with_its_cache_and_a_late_reader_does_not_bring_it_back(notes):
    gone, _ = study("s"), study("s-2")
    for name in ("s", "s-2"):
        cache_folder(name).mkdir(parents=True)
    delete_study("s")
    with pytest.raises(SkillRagError, match="has been deleted"):
        gone.finished()
    assert study_names() == ["starter", "s-2"]
    assert (cache_folder("s").exists(), cache_folder("s-2").exists()) == (False, True)
    with pytest.raises(SkillRagError, match="Unknown study 's'"):
        delete_study("s")


def test_what_is_damaged_can_be_deleted(notes, home):
    study("s")
    study_path("s").write_bytes(b"rubbish")
    (home / "collections" / "c" / "collection.json").write_bytes(b"rubbish")
    delete_study("s")
    delete_collection("c")
    assert filled(home / "collections") == filled(home / "studies") == []


@pytest.mark.parametrize("delete", [delete_collection, delete_study])
def test_the_starter_stays(delete):
    with pytest.raises(SkillRagError, match="built in"):
        delete("starter")


def test_what_is_in_use_stays(notes):
    refusals = set()

    def attempt(delete, name):
        with pytest.raises(SkillRagError) as refusal:
            delete(name)
        refusals.add(str(refusal.value))

    index([notes], "c", lambda _: attempt(delete_collection, "c"))
    ran = study("s", lambda: attempt(delete_study, "s"))
    assert refusals == {
        "The collection 'c' is being updated: delete it when that has ended.",
        "The study 's' is running: stop it first.",
    }
    assert (len(ran.finished()), len(open_collection("c").passages)) == (1, 1)


def test_whoever_has_a_collection_open_reads_on(notes):
    opened = open_collection("c")
    delete_collection("c")
    assert [hit.text for hit in opened.search("wages", 1)] == ["Wages arrive monthly."]
