import shutil
import zlib

import numpy as np

from scripts.recording.__main__ import add_part
from skillrag.calibration.starter_study import record_starter
from skillrag.datasets import starter
from skillrag.loop.gates import unit_scale
from skillrag.study.panel_runs import INVENTED_NOTE
from tests.calibration.test_starter_study import right_on_the_first_forty
from tests.scripted import runtime_of


def test_a_recording_in_parts_on_three_machines_is_the_whole_recording(tmp_path, monkeypatch):
    guess = right_on_the_first_forty()
    train = starter.questions("train")
    few = {"train": train[20:60], "test": [*train[:4], *train[60:68]]}
    monkeypatch.setattr(starter, "questions", few.get)

    def say(request):
        naming = request.opening == "Name:"
        return f" way {zlib.crc32(repr(request).encode())}\n" if naming else guess(request)

    def machine(name):
        if (calibrated := tmp_path / "whole" / "calibrations").exists():
            shutil.copytree(calibrated, tmp_path / name / "calibrations")
        monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / name))
        return runtime_of(say)

    folder, whole = tmp_path / "parts", record_starter(machine("whole"))
    first = machine("first")
    begun = add_part(first, folder, lambda: len(first.model.requests) > 60).finished()
    assert 0 < len(begun) < len(whole.finished())
    add_part(machine("second"), folder, lambda: False)
    third = machine("third")
    study = add_part(third, folder, lambda: False)

    assert (third.model.requests, len(list(folder.glob("*.sqlite")))) == ([], 2)
    assert sorted(study.finished()) == sorted(whole.finished())
    assert study.note(INVENTED_NOTE) == whole.note(INVENTED_NOTE) is not None
    for found, expected in zip(*(it.traces("skill", True) for it in (study, whole)), strict=True):
        assert found.answer == expected.answer
        states = [unit_scale(each.rounds[-1].states) for each in (found, expected)]
        assert np.allclose(*states, atol=0.05)
