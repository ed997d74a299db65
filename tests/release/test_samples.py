"""What any release stored opens whole, and can be added to."""

import shutil
from dataclasses import replace

import pytest

from skillrag.analysis.report import analyse, study_report
from skillrag.corpus.store import index, open_collection
from skillrag.loop.calibration import find_calibration, save_calibration
from skillrag.loop.prompts import v1
from skillrag.settings import Settings
from skillrag.study import marks
from skillrag.study.running import run_study
from skillrag.study.store import Study
from skillrag.trace import Fork
from tests.conftest import RELEASES
from tests.scripted import runtime_of, script
from tests.storage.contents import NAME, READERS, READERS_SINCE_0_2, read

RELEASED = ["0.1.0", "0.2.0"]


def check_holds(found, expected, place):
    """Later releases may add fields, and other processors round differently."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            check_holds(found[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        for number, pair in enumerate(zip(found, expected, strict=True)):
            check_holds(*pair, f"{place}[{number}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=1e-4), place
    else:
        assert found == expected, place


@pytest.mark.parametrize("release", RELEASED)
def test_every_release_has_a_sample(release):
    assert (RELEASES / release / "contents.jsonl").exists()


@pytest.mark.parametrize("entry", READERS)
def test_every_format_opens_whole(sample, entry):
    assert sample[entry]
    check_holds(read(entry), sample[entry], entry)


@pytest.mark.parametrize("entry", READERS_SINCE_0_2)
@pytest.mark.parametrize("sample", RELEASED[1:], indirect=True)
def test_what_later_releases_also_store_opens_whole(sample, entry):
    assert sample[entry]
    check_holds(read(entry), sample[entry], entry)


def test_a_study_gives_its_report_stored_and_afresh(sample):
    study = Study.open(NAME)
    for report in (study_report(study), analyse(study)):
        assert [report["methods"][method]["em"] for method in ("single", "skill")] == [0, 1]
        assert report["skills"]["focus"] == 1


def test_the_prober_is_found_for_the_runs_that_it_gated(sample):
    trace = Study.open(NAME).trace("hop", "skill")
    calibration, notices = find_calibration(trace.fingerprint)
    assert (calibration.card.trained_on, notices) == ({"ferries": 20}, [])


def test_a_collection_and_marks_can_be_added_to(sample, tmp_path):
    (tmp_path / "bikes.txt").write_text("Bikes go behind the shed.")
    index([tmp_path / "bikes.txt"], NAME)
    hits = open_collection(NAME).search("bikes and wages", 5)
    assert sorted(hit.text for hit in hits) == [
        "Bikes go behind the shed.",
        "Wages arrive monthly.",
    ]
    marks.mark_answer(NAME, "Where do bikes go?", "the shed", True)
    assert [mark.value for mark in marks.marks_of(NAME)] == ["Tromsø", "lind", "the shed"]


def resume():
    """The sample's study stopped with one question left. Gives the requests that finish it."""
    runtime = runtime_of(script(lambda _: ("Answer: nothing", 0.1)))
    study, settings = Study.open(NAME), Settings(k=1, router="prompt")
    assert list(study.errors()) == ["broken"]
    methods = ["single", "skill"]
    run_study(runtime, NAME, study.questions(), open_collection(NAME), methods, settings)
    assert study.finished() == [(id_, run) for id_ in ("hop", "broken") for run in methods]
    return runtime.model.requests


def test_a_stopped_study_resumes_without_running_what_it_had_finished(sample):
    requests = resume()
    assert requests and not any("Red Ferry's maker" in repr(request) for request in requests)


@pytest.fixture
def version_2(monkeypatch):
    def answer(*parts):
        return replace(v1.PROMPTS.answer(*parts), opening="Version 2:")

    newer = replace(v1.PROMPTS, answer_id="v2", skills_id="v2", answer=answer)
    monkeypatch.setattr("tests.scripted.VERSIONS", [newer, v1.PROMPTS])
    return newer


def test_newer_prompts_are_for_models_without_a_prober_for_older_ones(sample, version_2, home):
    assert runtime_of(None, checks=True).prompts is v1.PROMPTS
    shutil.rmtree(home / "calibrations")
    assert runtime_of(None, checks=True).prompts is version_2


def test_a_study_and_a_fork_keep_their_prompts_after_calibrating_newer_ones(sample, version_2):
    older = runtime_of(None).calibration
    fingerprint = replace(older.card.fingerprint, answer_prompt="v2")
    save_calibration(replace(older, card=replace(older.card, fingerprint=fingerprint)))
    runtime = runtime_of(script(lambda _: "Answer: no"), checks=True)
    assert runtime.prompts is version_2

    trace = Study.open(NAME).trace("hop", "skill")
    *_, end = runtime.fork(trace, Fork(1, query="wages"), open_collection(NAME), trace.settings)
    assert end.trace.fingerprint == trace.fingerprint
    assert "Version 2" not in repr([*resume(), *runtime.model.requests])


@pytest.mark.parametrize(
    ("module", "entry"),
    [
        ("corpus.versions", "collections"),
        ("study.store", "studies"),
        ("loop.calibration", "calibrations"),
        ("study.marks", "marks.sqlite"),
        ("study.live_runs", "runs.sqlite"),
        ("study.generations", "generations.sqlite"),
        ("retrieval.vectors", "vectors"),
    ],
)
def test_an_older_format_is_not_taken_for_damage(sample, monkeypatch, module, entry):
    monkeypatch.setattr(f"skillrag.{module}.FORMAT", 50)
    check_holds(read(entry), sample[entry], entry)
