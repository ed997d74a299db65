"""Many mishaps for each job: `python -m scripts.measure_mishaps SMALL_DISK`.

SMALL_DISK is a folder on a file system of its own, such as a tmpfs of 8 MB, which gets filled.
On Linux, as root: `mkdir small && mount -t tmpfs -o size=8m none small`.
The first mishap that loses something, or is not explained, ends this with a traceback.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from skillrag.storage.home import home
from tests.storage.jobs import JOBS
from tests.storage.mishaps import FileSizeLimit, KilledAtStep, Trial, at_once

POINTS = 15
LARGEST_DISK = 100_000_000


def spread(end):
    return sorted(set(np.linspace(0, end - 1, POINTS).astype(int).tolist()))


def on_a_full_disk(trial, free):
    """Whether the job failed with only this many bytes free."""
    trial.reset()
    ballast = home().with_name("ballast")
    ballast.write_bytes(bytes(shutil.disk_usage(home()).free - free))
    (ending,) = at_once(trial.job.run)
    assert not ending.killed
    assert ending.error is None or "check the free space" in ending.error, ending.error
    # While the disk is still full.
    trial.check_whole()
    ballast.unlink()
    trial.check_resumes()
    return ending.error is not None


def measure(disk):
    if shutil.disk_usage(disk).total > LARGEST_DISK:
        sys.exit(f"{disk} is on a disk of over {LARGEST_DISK:,} bytes, which will not be filled.")
    yield "job | killed between steps | killed inside a write | disk full"
    for kind in JOBS:
        with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory(dir=disk) as own:
            os.environ["SKILLRAG_HOME"] = str(Path(own, "home"))
            trial = Trial(kind, Path(inputs))
            steps = sorted({*spread(trial.steps), *range(trial.steps)[-POINTS:]})
            between = sum(trial.suffer(KilledAtStep(step)).killed for step in steps)
            sizes = spread(max(trial.written))
            inside = sum(trial.suffer(FileSizeLimit(size, kills=True)).killed for size in sizes)
            full = sum(on_a_full_disk(trial, free) for free in spread(sum(trial.written)))
            yield f"{kind.__name__} | {between} | {inside} | {full}"


if __name__ == "__main__":
    for line in measure(Path(sys.argv[1])):
        print(line, flush=True)
