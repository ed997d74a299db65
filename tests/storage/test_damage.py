"""A damaged or newer file is named, and is left as it is."""

import json
import re

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from skillrag.analysis import cache as derived
from skillrag.cli import main
from skillrag.corpus.store import index
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import find_calibration, load_calibration, save_calibration
from skillrag.study import marks
from skillrag.study.setup import Setup
from skillrag.study.store import Study, cache_folder
from tests.storage import damage
from tests.storage.contents import NAME, READERS, execute, read

CHECKSUMMED = ("collections", "calibrations", "weights")
DATABASES = {
    "studies": f"studies/{NAME}.sqlite",
    "vectors": f"vectors/{NAME}.sqlite",
    **{name: name for name in READERS if name.endswith(".sqlite")},
}


@pytest.mark.parametrize("entry", READERS)
def test_a_file_that_is_cut_short_emptied_or_overwritten_is_named(sample, home, entry):
    spoilers = [damage.cut_short, damage.overwritten]
    # To SQLite an empty file is a new one, and vectors are simply made again.
    spoilers += [damage.emptied] * (entry != "vectors")
    for spoil in spoilers:
        for outcome in damage.outcomes(entry, spoil):
            assert re.fullmatch(
                rf"The .* at {re.escape(str(home / entry))}\S* is damaged .*", outcome
            )


@pytest.mark.parametrize("entry", READERS)
def test_a_flipped_bit_never_gives_a_bare_error_nor_passes_a_checksum(sample, entry):
    # Most of a study's bytes are its stored report, which is not read here.
    times = 150 if entry == "studies" else 30
    outcomes = set(damage.outcomes(entry, damage.with_a_bit_flipped, times))
    explained = set(filter(re.compile("is damaged|is in format").search, outcomes))
    allowed = {"unharmed"} if entry in CHECKSUMMED else {"unharmed", "remade", "missed"}
    assert explained and outcomes - explained <= allowed


def test_a_collection_that_lacks_a_file_is_named_and_not_built_upon(sample, home, tmp_path):
    next(home.glob(f"collections/{NAME}/*/bm25/vocab.index.json")).unlink()
    (tmp_path / "more.txt").write_text("More.")
    for use in (lambda: read("collections"), lambda: index([tmp_path / "more.txt"], NAME)):
        with pytest.raises(SkillRagError, match=r"damaged \(bm25/vocab"):
            use()


@pytest.mark.parametrize("entry", DATABASES)
def test_a_newer_database_is_named(sample, home, entry):
    execute(home / DATABASES[entry], "PRAGMA user_version = 99")
    with pytest.raises(SkillRagError, match=r"in format 99, .* upgrade Skill-RAG"):
        read(entry)


def test_what_a_newer_release_wrote_is_not_written_over(sample, home, tmp_path):
    (prober,) = home.glob("calibrations/scripted-*")
    calibration = load_calibration(prober)
    with safe_open(prober, "numpy") as file:
        metadata = file.metadata() | {"format": "99"}
    save_file(load_file(prober), prober, metadata)
    pointer = home / "collections" / NAME / "collection.json"
    pointer.write_text(json.dumps({"format": 99}))
    execute(home / "marks.sqlite", "PRAGMA user_version = 99")
    execute(home / DATABASES["studies"], "PRAGMA user_version = 99")
    (tmp_path / "more.txt").write_text("More.")
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    for write in (
        lambda: save_calibration(calibration),
        lambda: index([tmp_path / "more.txt"], NAME),
        lambda: marks.mark_answer(NAME, "Why?", "So.", True),
        lambda: Study.open(NAME).begin(Setup(), []),
    ):
        with pytest.raises(SkillRagError, match=r"in format 99, .* upgrade Skill-RAG"):
            write()
    assert {path: path.read_bytes() for path in before} == before
    assert "in format 99" in find_calibration(calibration.card.fingerprint)[1][0]


def test_a_damaged_prober_is_set_aside_by_the_next(sample, home):
    (prober,) = home.glob("calibrations/scripted-*")
    calibration = load_calibration(prober)
    prober.write_bytes(b"rubbish")
    assert load_calibration(save_calibration(calibration)).card == calibration.card
    assert [path.read_bytes() for path in home.glob("calibrations/*.damaged-*")] == [b"rubbish"]


@pytest.mark.parametrize("content", [b"", b"\xff\x00", b"[]", b"{}"])
def test_a_damaged_cached_result_is_made_again(content):
    def result(value):
        return derived.cached_while_unchanged(Study.open("starter"), "result", lambda: value)

    assert (result("first"), result("second")) == ("first", "first")
    next(cache_folder("starter").glob("*.json")).write_bytes(content)
    assert result("third") == "third"


@pytest.mark.parametrize(
    ("file", "command"),
    [
        (f"collections/{NAME}/*/passages.sqlite", ["search", "wages", "--collection", NAME]),
        (DATABASES["studies"], ["export", NAME]),
        ("marks.sqlite", ["report", NAME]),
    ],
)
def test_the_command_line_says_so_in_one_line(sample, home, capsys, file, command):
    next(home.glob(file)).write_bytes(b"rubbish" * 1000)
    assert main(command) == 1
    assert re.fullmatch(r"skillrag: The .* is damaged \(.*\): .*\.\n", capsys.readouterr().err)
