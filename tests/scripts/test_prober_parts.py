import zipfile
from dataclasses import replace

import pytest

from scripts.prober.__main__ import add_part, stored
from skillrag.calibration.calibrate import calibrate, fit_calibration, starter_set
from skillrag.calibration.plan import planned_runs
from skillrag.settings import Settings
from tests.calibration.test_calibrating import starter_script
from tests.calibration.test_evidence import checking
from tests.scripted import runtime_of


def test_parts_from_two_machines_hold_no_text_and_fit_as_one_calibration_does(
    tmp_path, monkeypatch
):
    starter, folder = starter_set(), tmp_path / "examples"
    sets = [replace(starter, questions=starter.questions[::3])]

    def machine(name):
        monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / name))
        runtime = runtime_of(checking(starter_script("decompose")), checks=True)
        return runtime, list(planned_runs(runtime, sets, Settings(), tried=1))

    first, runs = machine("first")
    add_part(first, runs, folder, lambda: len(first.model.requests) > 150)
    assert 0 < len(stored(runs, folder)) < len(runs)
    second, runs = machine("second")
    add_part(second, runs, folder, lambda: False)
    done = stored(runs, folder)
    card = fit_calibration(second, sets, Settings(), [done[run.name] for run in runs]).card

    whole, _ = machine("whole")
    shipped_router = whole.trained_router
    expected = calibrate(whole, sets, Settings()).card
    assert len(second.model.requests) < len(whole.model.requests) - 100
    assert card.trained_router == expected.trained_router != shipped_router
    assert card.routing.fixed["best possible"] == expected.routing.fixed["best possible"]
    for stage, forms in expected.auroc.items():
        if forms["full"]:
            assert card.auroc[stage]["full"].value == pytest.approx(forms["full"].value, abs=0.02)
    assert card.evidence_auroc["probes"].value == pytest.approx(
        expected.evidence_auroc["probes"].value, abs=0.02
    )

    rows = b"".join(zipfile.ZipFile(path).read("rows.npy") for path in folder.glob("*.npz"))
    assert not [it for it in sets[0].questions if it.question.encode() in rows]
    fewer = [replace(sets[0], questions=sets[0].questions[:3])]
    assert len(stored(list(planned_runs(second, fewer, Settings(), 1)), folder)) == 6
