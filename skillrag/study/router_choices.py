"""What other routers would have chosen at a study's first failures. No run pays for asking."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program
from skillrag.loop.routers import Router
from skillrag.loop.skill import Failure
from skillrag.study.store import Study
from skillrag.trace import Question, Round, Trace

CHOICES_NOTE = "router choices"
Choices = dict[str, dict[str, str]]
"""By question id, then by router."""


def first_choices(trace: Trace, noted: Choices) -> dict[str, str]:
    """By router, its skill for the run's first failure. Release 0.1.0 kept one in the trace."""
    routing = next((it.routing for it in trace.rounds if it.routing), None)
    if routing is None:
        return {}
    kept = {"prompt": routing.prompt_choice} if routing.prompt_choice else {}
    return noted.get(trace.id, {}) | kept | {routing.router: routing.skill}


def asking_routers(
    study: Study, pipeline: Pipeline, routers: Mapping[str, Router], noted: Choices
) -> Iterator[tuple[Question, Program[object]]]:
    """Programs that add the missing choices to `noted`."""

    def ask(trace: Trace, names: list[str]) -> Program[None]:
        failure = Failure(trace.question, tuple(_before_routing(trace)))
        for name in names:
            routing = yield from routers[name].route(failure, pipeline.collection, pipeline.prompts)
            noted.setdefault(trace.id, {})[name] = routing.skill

    questions = {it.id: it for it in study.questions()}
    for trace in study.traces("skill"):
        known = first_choices(trace, noted)
        if known and (missing := [name for name in routers if name not in known]):
            yield questions[trace.id], ask(trace, missing)


def _before_routing(trace: Trace) -> Iterator[Round]:
    for round_ in trace.rounds:
        yield replace(round_, routing=None)
        if round_.routing:
            return
