"""A tab that the browser draws from a study's data, which it asks for once the tab is on show."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from threading import Lock
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER
from skillrag.study.store import Study
from skillrag.tasks import Report, Task
from skillrag.ui import bridge
from skillrag.ui.shared.context import AppContext, RunToOpen
from skillrag.ui.shared.plotting import plotting_component

View = Callable[[Study, dict[str, Any], Report], dict[str, Any]]
"""From a study and the browser's request to JSON-ready data."""
_SECONDS_BETWEEN_REPORTS = 1.0
_TASKS_KEPT = 16


def announce_changes(study: gr.Dropdown) -> None:
    """Call it first: Gradio runs an event's listeners in turn, and others may wait for a map."""
    script = "(name) => { window.chosenStudy = name; dispatchEvent(new Event('study-chosen')); }"
    study.change(None, study, None, js=script, **bridge.ACTION)


def add_study_view(
    context: AppContext, elem_id: str, markup: str, scripts: Sequence[str], view: View
) -> None:
    """The scripts run after `study_view.js`, through which they get what `view` returns."""
    access = context.service.access
    tasks: dict[tuple[object, ...], Task[dict[str, Any]]] = {}
    starting, workers = Lock(), ThreadPoolExecutor(8)

    def fetch_view(
        *, study: str, request: dict[str, str | int | None], poll: int | None = None
    ) -> dict[str, Any]:
        """With `poll`, counted from 0, slow work answers with its `progress` until it is done."""
        key = (study, *request.items())

        def work(task: Task[Any]) -> dict[str, Any]:
            try:
                return view(access.study(study), request, task.report)
            except SkillRagError as error:
                return {"error": access.explain(error)}

        with starting:
            task = tasks.pop(key, None)
            # Work may end between two polls. For a new request its result could be out of date.
            if task is None or not (task.running or poll):
                task = Task("Reading the study", work, executor=workers)
            tasks[key] = task
            if len(tasks) > _TASKS_KEPT:
                del tasks[next(iter(tasks))]
        if not task.wait(_SECONDS_BETWEEN_REPORTS if poll is not None else None):
            return {"progress": asdict(task.progress)}
        if task.result is None:
            raise RuntimeError(task.problem)
        return task.result

    def open_run(*, study: str, question: str, run: str) -> RunToOpen:
        with bridge.refusing(access):
            access.study(study).trace(question, run)
        return RunToOpen(study, question, run)

    scripts = ["download.js", "study_view.js", *scripts]
    component = plotting_component(markup, scripts, {}, elem_id=elem_id, study=STARTER)
    bridge.answer(component, {"view": fetch_view})
    bridge.listen([component], {"open": open_run}, None, context.opened)
