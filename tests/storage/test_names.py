"""No name leads out of its folder in the home, or steers the terminal."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillrag.cli import main
from skillrag.corpus.store import delete_collection, index, open_collection
from skillrag.corpus.versions import folder_of
from skillrag.errors import SkillRagError
from skillrag.storage.home import home as home_folder
from skillrag.study import marks
from skillrag.study.setup import Setup
from skillrag.study.store import Study, cache_folder, delete_study, study_path

PIECES = ["..", ".", "/", "\\", "~", "a", "C:", "\0", "\n", " ", "年", "％", "%2f", "?", "nul", "-"]
NAMES = st.lists(st.sampled_from(PIECES), max_size=4).map("".join) | st.text(max_size=70)


@settings(max_examples=300)
@given(NAMES)
def test_a_name_is_refused_or_is_one_entry_of_its_folder(name):
    places = {folder_of: "collections", study_path: "studies", cache_folder: "cache"}
    for place, folder in places.items():
        with suppress(SkillRagError):
            path = place(name)
            assert path.resolve().parent == home_folder().resolve() / folder
            assert path.name.isprintable() and not set(path.name) & set('\\:*?"<>|')


@pytest.mark.parametrize("name", ["../../outside", "{outside}", "..", "a/../..", "a\n", "年" * 70])
def test_nothing_outside_is_read_written_or_deleted(name, tmp_path):
    name = name.format(outside=tmp_path / "outside")
    (tmp_path / "outside").mkdir()
    files = [tmp_path / "outside" / "notes.txt", tmp_path / "outside.sqlite"]
    for file in files:
        file.write_text("Mine.")
    uses = [open_collection, delete_collection, Study.open, delete_study]
    uses += [lambda it: index(files[:1], it), lambda it: marks.mark_answer(it, "Why?", "So.", True)]
    for use in uses:
        with pytest.raises(SkillRagError, match="cannot name a"):
            use(name)
    assert sorted(tmp_path.rglob("*.*")) == sorted(files)


@pytest.mark.parametrize("name", ["Años_2024.v-1", "𠀀" * 50], ids=["mixed", "longest"])
def test_a_name_in_any_script_works_up_to_its_limit(name, tmp_path, monkeypatch):
    # These mean something else in the addresses by which SQLite opens files.
    monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / "a home?mode=ro#%41"))
    (tmp_path / "notes.txt").write_text("Mine.")
    index([tmp_path / "notes.txt"], name)
    Study(name, study_path(name)).begin(Setup("any"), [])
    assert open_collection(name).passages[0].text == "Mine."
    assert Study.open(name).setup == Setup("any")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a home?mode=ro#%41", "notes.txt"]


def test_an_error_that_quotes_a_file_name_stays_one_plain_line(capsys):
    assert main(["index", "no\x1b[2J\nsuch\x9b", "--name", "c"]) == 1
    assert capsys.readouterr().err.endswith(
        "skillrag: There is no file or folder at no [2J such .\n"
    )
