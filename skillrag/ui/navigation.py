"""The tab and the study that an address names. `static/history.js` keeps the address up to date."""

import html
from typing import Any
from urllib.parse import urlencode

import gradio as gr

from skillrag.ui import bridge
from skillrag.ui.shared.context import AppContext
from skillrag.ui.tabs.trajectory.links import names_trajectory, study_named


def follow_address(context: AppContext, tab_ids: list[str]) -> None:
    """The trajectory tab sees to the addresses that name it."""

    def visit(*, query: str) -> Any:
        if names_trajectory(query):
            return gr.skip()
        study = study_named(query)
        if study not in (names := context.service.access.study_names()):
            gr.Warning(html.escape(f"There is no study {study[:80]!r} here."))
            return gr.skip()
        return {context.study: gr.update(choices=names, value=study)}

    def load(request: gr.Request) -> Any:
        named, updates = dict(request.query_params), {}
        if named.get("tab") in tab_ids:
            updates[context.tabs] = gr.update(selected=named["tab"])
        if "study" in named and (chosen := visit(query=urlencode(named))) != gr.skip():
            updates |= chosen
        return updates or gr.skip()

    context.page.load(load, None, [context.study, context.tabs], **bridge.ACTION)
    bridge.listen([context.history], {"visit": visit}, None, [context.study])
