"""The study that the app opens with, recorded with any model."""

import re
from collections.abc import Callable
from pathlib import PurePath

from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.running import check_new_name, run_study
from skillrag.study.store import Study
from skillrag.tasks import Report, silent

_LONGEST_MODEL_NAME = 48


def study_name(runtime: Runtime) -> str:
    model = runtime.model.info
    short = "-".join(re.findall(r"[\w.]+", PurePath(model.name).name))
    return f"{STARTER}-{short[:_LONGEST_MODEL_NAME]}-{model.precision}"


def record_starter(
    runtime: Runtime,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
    name: str | None = None,
    limit: int | None = None,
    settings: Settings | None = None,
) -> Study | None:
    """Every method, every try and the panels, on the starter's test split. The same call resumes.

    A model with no prober is calibrated first. None if `stopped` said so before that was done.
    """
    from skillrag.calibration.calibrate import calibrate, starter_set

    name, settings = name or study_name(runtime), settings or Settings()
    check_new_name(name)
    if not (runtime.calibration or calibrate(runtime, [starter_set()], settings, report, stopped)):
        return None
    return run_study(
        runtime,
        name,
        starter.questions("test")[:limit],
        open_collection(STARTER),
        list(METHODS),
        settings,
        try_skills=True,
        report=report,
        stopped=stopped,
        panels=True,
    )
