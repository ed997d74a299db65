"""A tab that the browser draws from a study's data, which it asks for once the tab is on show."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER
from skillrag.study.store import Study
from skillrag.ui import bridge
from skillrag.ui.shared.context import AppContext, RunToOpen
from skillrag.ui.shared.plotting import plotting_component

View = Callable[[Study, dict[str, Any]], dict[str, Any]]
"""From a study and the browser's request to JSON-ready data."""


def add_study_view(
    context: AppContext, elem_id: str, markup: str, scripts: Sequence[str], view: View
) -> None:
    """The scripts run after `study_view.js`, through which they get what `view` returns."""
    access = context.service.access

    def fetch_view(*, study: str, request: dict[str, str | int | None]) -> dict[str, Any]:
        try:
            return view(access.study(study), request)
        except SkillRagError as error:
            return {"error": access.explain(error)}

    def open_run(*, study: str, question: str, run: str) -> RunToOpen:
        with bridge.refusing(access):
            access.study(study).trace(question, run)
        return RunToOpen(study, question, run)

    scripts = ["download.js", "study_view.js", *scripts]
    component = plotting_component(markup, scripts, {}, elem_id=elem_id, study=STARTER)
    context.study.change(lambda it: gr.update(study=it), context.study, component, **bridge.ACTION)
    bridge.answer(component, {"view": fetch_view})
    bridge.listen([component], {"open": open_run}, None, context.opened)
