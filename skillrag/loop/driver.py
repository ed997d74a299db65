"""Runs programs against a model: one for a live question, many at once for a study."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

from skillrag.loop.events import Event, Writing
from skillrag.loop.program import Program
from skillrag.model.requests import Job, LanguageModel, Reply, Request

_Key = TypeVar("_Key")


class Replies(Protocol):
    """Finished generations, kept under their inputs."""

    def get(self, request: Request) -> Reply | None: ...

    def put(self, request: Request, reply: Reply) -> None: ...


@dataclass(eq=False)
class _Running(Generic[_Key]):
    key: _Key
    program: Program[object]
    job: Job | None = None
    written: str = ""


def drive(
    model: LanguageModel,
    programs: Iterable[tuple[_Key, Program[object]]],
    replies: Replies | None = None,
    urgent: bool = False,
) -> Generator[tuple[_Key, Event | Exception], None, None]:
    """Yield each program's events, or the error that ended it. Closing this frees the model."""
    waiting = (_Running(key, program) for key, program in programs)
    running: list[_Running[_Key]] = []
    try:
        while running := running + list(islice(waiting, max(model.width - len(running), 0))):
            for task in list(running):
                if task.job is None or task.job.ended:
                    for event in _advance(task, model, replies, urgent):
                        task.written = ""
                        yield task.key, event
                if task.job is None:
                    running.remove(task)
            model.step()
            for task in running:
                # Weighing options writes nothing to show, so the text before it stays in view.
                if task.job and not task.job.request.options:
                    task.written = task.job.text
                yield task.key, Writing(task.written)
    finally:
        for task in running:
            if task.job:
                task.job.cancelled = True


def stream(
    model: LanguageModel, program: Program[object], urgent: bool = True
) -> Generator[Event, None, None]:
    """One program's events. If urgent, it goes ahead of any study that shares the model."""
    driver = drive(model, [(None, program)], urgent=urgent)
    try:
        for _, event in driver:
            if isinstance(event, Exception):
                raise event
            yield event
    finally:
        driver.close()


def _advance(
    task: _Running[_Key], model: LanguageModel, replies: Replies | None, urgent: bool
) -> Iterator[Event | Exception]:
    """Run a program up to its next request that needs the model, or to its end."""
    job, task.job = task.job, None
    if job and job.error:
        yield job.error
        return
    reply = job.reply if job else None
    if job and reply and replies:
        replies.put(job.request, reply)
    while True:
        try:
            item = task.program.send(reply)
        except StopIteration:
            return
        except Exception as error:
            yield error
            return
        if not isinstance(item, Request):
            reply = None
            yield item
        elif (reply := replies.get(item) if replies else None) is None:
            task.job = Job(item, urgent, owner=task)
            try:
                model.submit(task.job)
            except Exception as error:
                task.job.error = error
            return
