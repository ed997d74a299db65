from dataclasses import replace

from skillrag.calibration.starter_study import record_starter, study_name
from skillrag.datasets import starter
from skillrag.loop.methods import METHODS
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.store import study_names
from tests.scripted import runtime_of, script


def right_on_the_first_forty():
    questions = starter.questions("train")[:40] + starter.questions("test")
    known = {q.question: q.answers[0] for q in questions if q.answers}

    def attempt(task):
        answer = known.get(task.rpartition("Question: ")[2])
        return (f"Answer: {answer}", 0.9) if answer else ("Answer: zzz", 0.2)

    return script(attempt)


def test_a_model_is_calibrated_once_and_its_recording_goes_on_where_it_stopped():
    runtime = runtime_of(right_on_the_first_forty())
    assert record_starter(runtime, stopped=lambda: True) is None
    assert (runtime.calibration, study_names()) == (None, ["starter"])

    record_starter(runtime, limit=1)
    calibration = runtime.calibration
    study = record_starter(runtime, limit=2)
    assert runtime.calibration is calibration is not None
    assert study.name == "starter-scripted-full"
    assert [run for _, run in study.finished()] == [*METHODS, *FORCED_RUNS] * 2
    assert study.trace(*study.finished()[0]).rounds[0].verdict.gate == "prober"


def test_a_model_in_a_folder_gives_a_name_that_a_study_can_have():
    runtime = runtime_of(None)
    runtime.model.info = replace(runtime.model.info, name="../my models/tuned (2)/")
    assert study_name(runtime) == "starter-tuned-2-full"
