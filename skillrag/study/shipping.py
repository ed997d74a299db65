"""For maintainers: `python -m skillrag.study.shipping STUDY` makes a study the built-in one."""

import shutil
import sys

import numpy as np

from skillrag.home import STARTER, home, replacing
from skillrag.loop.calibration import SHIPPED, load_calibration
from skillrag.study.maps import study_map
from skillrag.study.store import Study, study_path
from skillrag.study.tries import TRIES


def ship(name: str) -> None:
    """Copy the study into the assets, with the calibration of the model that it ran on."""
    source = Study.open(name)
    finished = source.finished()
    with replacing(study_path(STARTER)) as scratch:
        shipped = Study(STARTER, scratch)
        shipped.begin(source.note("setup"), source.questions())
        for question_id, run in finished:
            # Only the map and the analysis read states; the other methods' would triple the file.
            states = run in ("skill", next(iter(TRIES)))
            shipped.add(run, source.trace(question_id, run, states), np.float16)
        study_map(shipped)
    fingerprint = source.trace(*finished[0]).fingerprint
    for path in (home() / "calibrations").glob("*.safetensors"):
        if load_calibration(path).card.fingerprint == fingerprint:
            SHIPPED.mkdir(exist_ok=True)
            shutil.copyfile(path, SHIPPED / path.name)


if __name__ == "__main__":
    ship(sys.argv[1])
