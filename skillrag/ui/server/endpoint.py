"""`ask`, the one endpoint that programs may call. It streams the run as it stands."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import fields, replace
from typing import Any

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.settings import Settings, check_choice
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.server.live_run import run_live
from skillrag.ui.server.model_service import ModelService

_OF_A_ROUND = ("skill", "answer", "confidence", "routed")


def add_endpoint(service: ModelService, start: Settings) -> None:
    default = service.access.default_collection

    def ask(
        question: str,
        collection: str = default,
        method: str = "skill",
        settings: dict[str, Any] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Answer one question. Each update holds `place`, `rounds`, `writing` and `trace`."""
        try:
            if not (isinstance(question, str) and isinstance(collection, str)):
                raise SkillRagError("The question and the collection must be text.")
            check_choice("method", method, METHODS)
            chosen = _changed(start, {} if settings is None else settings)
            passages = service.access.collection_for(collection, chosen)
        except SkillRagError as error:
            raise gr.Error(service.access.explain(error), print_exception=False) from error
        timeline = Timeline(question)
        run = run_live(timeline, service, lambda it: it.ask(question, passages, method, chosen))
        with closing(run):
            for _ in run:
                if timeline.failed:
                    raise gr.Error(timeline.message or "", print_exception=False)
                yield _update(timeline)

    gr.api(ask, api_name="ask", concurrency_limit=None)


def _changed(start: Settings, changes: object) -> Settings:
    if not isinstance(changes, dict):
        raise SkillRagError('The settings must be an object, such as {"k": 5}.')
    for name in changes:
        check_choice("setting", name, tuple(each.name for each in fields(Settings)))
    if not isinstance(changes.get("threshold"), int | float | None):
        raise SkillRagError("threshold must be a number from 0 to 1.")
    return replace(start, **changes)


def _update(timeline: Timeline) -> dict[str, Any]:
    return {
        "place": timeline.place,
        "rounds": [
            {name: getattr(each, name) for name in _OF_A_ROUND} | {"queries": list(each.queries)}
            for each in timeline.rounds
        ],
        "writing": timeline.writing,
        "trace": timeline.trace.to_dict() if timeline.trace else None,
    }
