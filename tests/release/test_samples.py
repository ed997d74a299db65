"""What any release stored opens whole, and can be added to."""

import pytest

from skillrag.loop.calibration import find_calibration
from skillrag.retrieval.store import index, open_collection
from skillrag.settings import Settings
from skillrag.study import marks
from skillrag.study.report import analyse, study_report
from skillrag.study.running import run_study
from skillrag.study.store import Study
from tests.conftest import RELEASES
from tests.scripted import runtime_of, script
from tests.storage.contents import NAME, READERS, read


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


def test_there_is_a_sample():
    assert (RELEASES / "0.1.0" / "contents.jsonl").exists()


@pytest.mark.parametrize("entry", READERS)
def test_every_format_opens_whole(sample, entry):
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


def resume(**settings):
    """The sample's study stopped with one question left. Gives the requests that finish it."""
    runtime = runtime_of(script(lambda _: ("Answer: nothing", 0.1)))
    study, settings = Study.open(NAME), Settings(k=1, router="prompt", **settings)
    assert list(study.errors()) == ["broken"]
    methods = ["single", "skill"]
    run_study(runtime, NAME, study.questions(), open_collection(NAME), methods, settings)
    assert study.finished() == [(id_, run) for id_ in ("hop", "broken") for run in methods]
    return runtime.model.requests


def test_a_stopped_study_resumes_without_running_what_it_had_finished(sample):
    requests = resume()
    assert requests and not any("Red Ferry's maker" in repr(request) for request in requests)
