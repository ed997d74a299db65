"""Many questions through the driver at once, as a study and a calibration both run them."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from skillrag.loop.driver import drive
from skillrag.loop.events import Event
from skillrag.loop.program import Program
from skillrag.model.remote import writer_of
from skillrag.model.requests import LanguageModel
from skillrag.study.generations import StoredReplies
from skillrag.trace import Question


def run_batch(
    model: LanguageModel,
    programs: Sequence[tuple[Question, Program[object]]],
    stopped: Callable[[], bool],
    show: Callable[[int], None] = lambda _: None,
) -> Generator[tuple[Question, Event | Exception], None, None]:
    """The driver's events until `stopped`, with every generation stored.

    `show` is told how many programs have ended, at first and whenever that changes.
    """
    ended = 0

    def counted(program: Program[object]) -> Program[None]:
        nonlocal ended
        yield from program
        ended += 1

    show(shown := 0)
    waiting = ((question, counted(program)) for question, program in programs)
    stored = StoredReplies(model.info, writer_of(model))
    with closing(drive(model, waiting, stored)) as events:
        for question, event in events:
            if stopped():
                return
            yield question, event
            ended += isinstance(event, Exception)
            if ended != shown:
                show(shown := ended)
    if ended != shown:
        show(ended)
