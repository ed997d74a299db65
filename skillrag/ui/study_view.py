"""A tab that the browser draws from a study's data, which it asks for once the tab is on show."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER
from skillrag.study.store import Study
from skillrag.ui.plotting import plotting_component
from skillrag.ui.shell import ACTION, Opened, Shell, refusal

View = Callable[[Study, dict[str, Any]], dict[str, Any]]
"""From a study and the browser's request to JSON-ready data."""


def add_study_view(
    shell: Shell, elem_id: str, markup: str, scripts: Sequence[str], view: View
) -> None:
    """The scripts run after `study_view.js`, and talk to the server through it."""
    access = shell.host.access

    def fetch_view(request: object) -> str:
        # Sent as text: Gradio would walk every number of a large reply to encode it.
        try:
            if not isinstance(request, dict) or not isinstance(request.get("study"), str):
                raise SkillRagError("The request names no study.")
            return json.dumps(view(access.study(request["study"]), request))
        except SkillRagError as error:
            return json.dumps({"error": access.explain(error)})

    def open_run(event: gr.EventData) -> Opened:
        study, question_id, run = (str(getattr(event, key, "")) for key in ("study", "id", "run"))
        try:
            access.study(study).trace(question_id, run)
        except SkillRagError as error:
            raise refusal(access, error) from error
        return Opened(study, question_id, run)

    component = plotting_component(
        markup, ["study_view.js", *scripts], STARTER, elem_id=elem_id, server_functions=[fetch_view]
    )
    shell.study.change(lambda name: name, shell.study, component, **ACTION)
    component.open_run(open_run, None, shell.opened, **ACTION)
