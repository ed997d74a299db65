"""The study that the app opens with, recorded with any model."""

import re
from collections.abc import Callable
from pathlib import PurePath

from skillrag import starter
from skillrag.home import STARTER
from skillrag.loop.runtime import Runtime
from skillrag.progress import Report, silent
from skillrag.retrieval.store import open_collection
from skillrag.settings import METHODS, Settings
from skillrag.study.running import check_new_name, run_study
from skillrag.study.store import Study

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
    from skillrag.study.calibrating import calibrate, starter_set

    name, settings = name or study_name(runtime), settings or Settings()
    check_new_name(name)
    if not (runtime.calibration or calibrate(runtime, [starter_set()], settings, report, stopped)):
        return None
    return run_study(
        runtime,
        name,
        starter.questions("test")[:limit],
        open_collection(STARTER),
        METHODS,
        settings,
        try_skills=True,
        report=report,
        stopped=stopped,
        panels=True,
    )
