import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skillrag.corpus import store, updating
from skillrag.corpus.store import Indexed, collection_names, index, open_collection
from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.tasks import Progress


@pytest.fixture(autouse=True)
def stored(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "collections" / "c"


@pytest.fixture
def docs(tmp_path: Path) -> Path:
    write(tmp_path / "docs" / "hr" / "leave.md", "# Leave\nStaff get thirty days.")
    write(tmp_path / "docs" / "pay.txt", "Wages arrive monthly.")
    return tmp_path / "docs"


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def ready_made(path: Path, **texts: str) -> Path:
    return write(path, "\n".join(json.dumps({"id": id_, "text": texts[id_]}) for id_ in texts))


def texts() -> list[str]:
    return [passage.text for passage in open_collection("c").passages]


def versions(stored: Path) -> list[Path]:
    return [path for path in stored.iterdir() if path.is_dir()]


BOTH = ["Staff get thirty days.", "Wages arrive monthly."]


def test_a_folder_is_indexed_and_searched(docs: Path) -> None:
    write(docs / ".git" / "notes.txt", "Hidden.")
    write(docs / "~$draft.docx", "lock")
    seen: list[Progress] = []
    assert index([docs], "c", seen.append) == Indexed("c", 2, read=("pay.txt", "hr/leave.md"))
    (hit,) = open_collection("c").search("wages", 5)
    assert (hit.title, hit.source, hit.id[:8]) == ("pay", "pay.txt", "pay.txt#")
    assert collection_names() == ["starter", "c"]
    assert seen[-1] == Progress("Indexing", 2, 2, "passages")


def test_stored_passages_behave_as_the_same_ones_in_memory() -> None:
    index([starter.FOLDER / "passages.jsonl"], "c")
    disk, memory = open_collection("c"), open_collection("starter")
    ids = [passage.id for passage in memory.passages]
    assert disk.digest == memory.digest
    assert [passage.id for passage in disk.passages] == ids
    for part in (slice(3, 9), slice(None, None, -100), slice(5, 2), slice(-2, 10**6)):
        assert [passage.id for passage in disk.passages[part]] == ids[part]
    assert disk.passages[-1].id == ids[-1]
    with pytest.raises(IndexError):
        disk.passages[len(ids)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda at: disk.passages[at].id, range(len(ids)))) == ids
    found = [[(p.id, p.score) for p in each.search("red planet", 5)] for each in (disk, memory)]
    assert found[0] == found[1]


def test_names() -> None:
    assert open_collection("starter") is open_collection("starter")
    with pytest.raises(SkillRagError, match=r"no collection named 'x'\. Known: starter\."):
        open_collection("x")
    with pytest.raises(SkillRagError, match="built in"):
        index([starter.FOLDER], "starter")
    with pytest.raises(SkillRagError, match="cannot name a collection"):
        index([starter.FOLDER], "../out")


def test_unchanged_files_are_not_read_again(docs: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    index([docs], "c")
    monkeypatch.delattr(updating, "read_passages")
    expected = Indexed("c", 2, unchanged=("pay.txt", "hr/leave.md"))
    assert index([docs], "c") == expected
    os.utime(docs / "pay.txt", (0, 0))
    assert index([docs], "c") == expected
    assert index([docs.rename(docs.with_name("moved"))], "c") == expected
    assert open_collection("c").search("wages", 1)[0].text == "Wages arrive monthly."


def test_an_update_equals_a_fresh_build_and_spares_open_readers(docs: Path, stored: Path) -> None:
    index([docs], "c")
    before = open_collection("c")
    write(docs / "pay.txt", "Wages arrive weekly.")
    write(docs / "bikes.txt", "Bikes go behind the shed.")
    (docs / "hr" / "leave.md").unlink()
    assert index([docs], "c") == Indexed("c", 2, ("bikes.txt", "pay.txt"), (), ("hr/leave.md",))
    index([docs], "fresh")
    assert open_collection("c").digest == open_collection("fresh").digest != before.digest
    assert before.search("wages", 1)[0].text == "Wages arrive monthly."
    assert os.name != "posix" or len(versions(stored)) == 1


def test_files_are_added_and_removed(docs: Path, tmp_path: Path) -> None:
    index([docs], "c")
    namesake = write(tmp_path / "other" / "pay.txt", "Tips are shared.")
    assert index([namesake], "c") == Indexed("c", 3, read=("other/pay.txt",))
    assert index([], "c", remove=[docs / "hr"]).removed == ("hr/leave.md",)
    assert index([], "c", remove=[Path("other/pay.txt")]).removed == ("other/pay.txt",)
    with pytest.raises(SkillRagError, match="has no such file"):
        index([], "c", remove=[namesake])
    with pytest.raises(SkillRagError, match="leave the collection empty"):
        index([], "c", remove=[docs])
    assert texts() == ["Wages arrive monthly."]


def test_files_may_share_a_passage_but_not_an_id(tmp_path: Path) -> None:
    first = ready_made(tmp_path / "a.jsonl", p1="Oak.", p2="Elm.")
    second = ready_made(tmp_path / "b.jsonl", p2="Elm.", p3="Ash.")
    clash = ready_made(tmp_path / "c.jsonl", p4="Yew.", p1="Fir.")
    result = index([first, second, clash], "c")
    assert texts() == ["Oak.", "Elm.", "Ash."]
    assert "(a.jsonl, line 1 and c.jsonl, line 2)" in result.skipped[0].why
    index([], "c", remove=[first])
    assert texts() == ["Elm.", "Ash."]


def test_a_file_that_breaks_keeps_its_earlier_passages(docs: Path) -> None:
    ready_made(docs / "trees.jsonl", p1="Oak.")
    index([docs], "c")
    write(docs / "trees.jsonl", '{"id": "p2", "text": "Elm."}\n{"id": ')
    write(docs / "photo.png", "")
    write(docs / "pay.txt", "Wages arrive weekly.")
    result = index([docs], "c")
    assert [skipped.file for skipped in result.skipped] == ["photo.png", "trees.jsonl"]
    assert result.warnings == ("trees.jsonl: its earlier passages stay in the collection.",)
    assert texts() == ["Staff get thirty days.", "Wages arrive weekly.", "Oak."]


def test_failures_leave_the_collection_unharmed(
    docs: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    index([docs], "c")
    broken = write(tmp_path / "broken.pdf", "not a PDF")
    for name in ("c", "new"):
        with pytest.raises(SkillRagError, match=r"Nothing could be read\. broken\.pdf: it is dam"):
            index([broken], name)
    with pytest.raises(SkillRagError, match="no file or folder at"):
        index([tmp_path / "missing"], "c")
    monkeypatch.setattr(limits, "PASSAGES", 2)
    with pytest.raises(SkillRagError, match="at most 2 passages"):
        index([write(tmp_path / "third.txt", "One more.")], "c")
    assert (texts(), collection_names()) == (BOTH, ["starter", "c"])


def test_newer_and_damaged_collections_are_named(docs: Path, stored: Path) -> None:
    index([docs], "c")
    (versions(stored)[0] / "passages.sqlite").write_bytes(b"nonsense" * 100)
    with pytest.raises(SkillRagError, match=r"is damaged .* index it again"):
        open_collection("c")
    write(stored / "collection.json", '{"format": 99}')
    with pytest.raises(SkillRagError, match="in format 99"):
        open_collection("c")
    with pytest.raises(SkillRagError, match="in format 99"):
        index([docs], "c")
    assert len(versions(stored)) == 1


def test_writers_take_turns_while_a_reader_reads(docs: Path, tmp_path: Path) -> None:
    index([docs], "c")
    notes = [write(tmp_path / f"{number}.txt", f"Note {number}.") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        updates = [pool.submit(index, [note], "c") for note in notes]
        while not all(update.done() for update in updates):
            assert open_collection("c").search("wages", 1)[0].text == "Wages arrive monthly."
    assert sorted(update.result().passages for update in updates) == [3, 4, 5, 6]


def test_a_version_deleted_while_it_is_opened_gives_way_to_the_next(
    docs: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    index([docs], "c")

    def overtaken(version: Path) -> object:
        monkeypatch.setattr(store, "_opened", opened)
        index([write(docs / "pay.txt", "Wages arrive weekly.")], "c")
        return opened(version)

    opened = store._opened
    monkeypatch.setattr(store, "_opened", overtaken)
    assert texts()[1] == "Wages arrive weekly."
