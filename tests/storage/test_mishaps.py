"""A few mishaps for each job. `python -m scripts.measure_mishaps` tries many more."""

import os
from functools import partial

import pytest

if os.name != "posix":
    pytest.skip("needs signals and resource limits", allow_module_level=True)

from skillrag.corpus.store import index, open_collection
from skillrag.study import marks
from tests.storage.jobs import JOBS, Studying
from tests.storage.mishaps import FileSizeLimit, KilledAtStep, Trial, at_once


@pytest.fixture(params=JOBS)
def trial(request, tmp_path):
    return Trial(request.param, tmp_path)


def test_a_killed_job_leaves_everything_whole_and_resumes(trial):
    # The last steps are those that put a finished file in its place.
    for step in (trial.steps // 3, trial.steps * 2 // 3, trial.steps - 5):
        assert trial.suffer(KilledAtStep(step)).killed
    for size in (500, max(trial.written) - 500):
        assert trial.suffer(FileSizeLimit(size, kills=True)).killed


def test_a_full_disk_is_named_leaves_everything_whole_and_the_job_resumes(trial, home):
    for size in (0, max(trial.written) // 2, max(trial.written) - 1):
        error = trial.suffer(FileSizeLimit(size)).error
        assert "check the free space" in error and str(home) in error


def test_the_same_job_twice_at_once_does_no_harm(trial):
    trial.reset()
    errors = {ending.error for ending in at_once(trial.job.run, trial.job.run)}
    assert errors - {"The study 's' is running in another process."} == {None}
    assert trial.job.stored() == trial.after


def test_processes_that_store_different_things_all_keep_theirs(tmp_path):
    names, calls = ["a", "b", "c"], []
    for name in names:
        (tmp_path / f"{name}.txt").write_text(f"The notes of {name}.")
        calls += [
            partial(index, [tmp_path / f"{name}.txt"], "shared"),
            partial(marks.mark_answer, "shared", "Whose?", name, True),
            Studying(tmp_path, name).run,
        ]
    assert {(it.killed, it.error) for it in at_once(*calls)} == {(False, None)}
    assert list(open_collection("shared").files()) == ["a.txt", "b.txt", "c.txt"]
    assert sorted(mark.value for mark in marks.marks_of("shared")) == names
    first, *others = [Studying(tmp_path, name).stored() for name in names]
    assert len(first) == 12 and others == [first, first]
