"""Forks of a logged answer: the local model tries a skill where the other system stopped."""

import uuid
from collections.abc import Callable, Generator
from dataclasses import replace

from skillrag.corpus.collection import Collection
from skillrag.grading.verdicts import ended_right
from skillrag.loop.citing import cite
from skillrag.loop.driver import stream
from skillrag.loop.events import Event, Finished
from skillrag.loop.forking import forked
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.logs.importing import changing
from skillrag.study.logs.observing import run_and_store
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import LOGGED, Fork, Passage, Trace


def fork_logged(
    runtime: Runtime, trace: Trace, fork: Fork, collection: Collection, settings: Settings
) -> Generator[Event, None, None]:
    """As `Runtime.fork`, with any model: no hidden state of the logged round is used."""
    runtime = _local(runtime)
    pipeline = runtime.pipeline(collection, settings)
    return stream(runtime.model, _forked(pipeline, trace, fork, uuid.uuid4().hex[:12]))


def try_skills(
    study: Study,
    runtime: Runtime,
    collection: Collection,
    settings: Settings,
    report: Report = silent,
    stopped: Callable[[], bool] = lambda: False,
    limit: int | None = None,
) -> None:
    """Each skill on each answer that is wrong, or is suspect and not known to be right."""
    runtime = _local(runtime)
    pipeline = runtime.pipeline(collection, settings, report)
    runs = {skill: run for run, skill in FORCED_RUNS.items()}

    def each_skill(id_: str, skills: list[str]) -> Program[None]:
        for skill in skills:
            yield from _forked(pipeline, study.trace(id_, LOGGED), Fork(1, skill), id_)

    with changing(study.name):
        finished, programs = set(study.finished()), []
        for question in marked_questions_of(study):
            trace = study.trace(question.id, LOGGED)
            right = ended_right(trace, question)
            left = [skill for skill, run in runs.items() if (question.id, run) not in finished]
            if left and not (trace.rounds[0].verdict.passed if right is None else right):
                programs.append((question, each_skill(question.id, left)))
        programs = programs[:limit]

        def show(ended: int) -> None:
            report(Progress("Trying skills", ended, len(programs), "answer"))

        def run_of(event: Finished) -> str:
            return runs[event.trace.rounds[-1].skill or ""]

        run_and_store(study, runtime.model, programs, run_of, stopped, show)


def _local(runtime: Runtime) -> Runtime:
    """Logged text is never sent to an endpoint, even one that writes this app's other answers."""
    return runtime.with_writer(None)


def _forked(pipeline: Pipeline, trace: Trace, fork: Fork, trace_id: str) -> Program[Trace]:
    passages = tuple(_fitted(pipeline, passage) for passage in trace.rounds[0].passages)
    # The other system's prompt is not known, and a skill that reads the passages again needs one.
    asked = pipeline.prompts.answer(trace.question, passages[: pipeline.settings.max_passages], ())
    first = replace(
        trace.rounds[0], passages=passages, prompt=asked.messages, states=None, check_states=None
    )
    # As `single`, it ends after the forked round.
    start = replace(trace, method="single", rounds=(first, *trace.rounds[1:]))
    return _as_logged(forked(pipeline, start, fork, trace_id), trace, fork)


def _as_logged(program: Program[Trace], logged: Trace, fork: Fork) -> Program[Trace]:
    sent = None
    while not isinstance(item := program.send(sent), Finished):
        sent = yield item
    trace = replace(item.trace, history=logged.history)
    if fork.round:
        # The fork's answer is its last attempt's: the observer's confidence is not the gate's.
        last = trace.rounds[-1]
        first = replace(trace.rounds[0], passages=logged.rounds[0].passages, prompt=())
        trace = replace(
            trace,
            method=LOGGED,
            writer=logged.writer,
            answer=last.answer,
            citation=cite(last.answer, f"{trace.question} {last.text}", last.passages),
            rounds=(first, *trace.rounds[1:]),
        )
    yield Finished(trace)
    return trace


def _fitted(pipeline: Pipeline, passage: Passage) -> Passage:
    """Within the budget of any other passage in a prompt."""
    kept = pipeline.clip(passage.text, pipeline.settings.passage_tokens)
    return replace(passage, text=kept, cut=passage.text[len(kept) :] + passage.cut)
