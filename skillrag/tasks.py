"""Long work: how it reports progress, and how it runs in the background."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Thread
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from skillrag.errors import one_line

_LOG_INTERVAL_SECONDS = 10

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Progress:
    doing: str
    done: int = 0
    total: int = 0
    """Zero when the amount of work is unknown."""
    unit: str = ""


Report = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """The report for callers that do not watch."""


@contextmanager
def progress_bar() -> Iterator[Report]:
    """A bar with time left on standard error, begun afresh for each kind of work."""
    bar: Any = None
    doing = ""

    def report(progress: Progress) -> None:
        nonlocal bar, doing
        if bar is not None and (progress.doing != doing or not progress.total):
            bar.close()
            bar = None
        if not progress.total and progress.doing != doing:
            print(progress.doing, file=sys.stderr)
        elif progress.total and bar is None:
            bar = tqdm(
                desc=progress.doing,
                total=progress.total,
                initial=progress.done,
                unit=progress.unit,
                unit_scale=progress.unit == "B",
                smoothing=0.05,
                miniters=1,
                mininterval=0.1 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS,
            )
        elif bar is not None:
            bar.update(progress.done - bar.n)
        doing = progress.doing

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()


class _StoppedError(Exception):
    """Not a SkillRagError, which readers take for a fault in one file."""


class Task(Generic[_Result]):
    """Work that starts at once, in the background, and ends with a `result` or a `problem`.

    `work` is given the task, to report to. It gets a thread of its own unless `executor` is given.
    `subject` says what the work is about, and `explain` turns an error into the problem.
    """

    def __init__(
        self,
        doing: str,
        work: Callable[["Task[Any]"], _Result],
        subject: Any = None,
        explain: Callable[[Exception], str] = one_line,
        executor: Executor | None = None,
    ) -> None:
        self.subject, self.progress, self.stopped = subject, Progress(doing), False
        self.result: _Result | None = None
        self.problem: str | None = None
        self._ended = Event()

        def run() -> None:
            try:
                self.result = work(self)
            except Exception as error:
                self.problem = "Stopped." if isinstance(error, _StoppedError) else explain(error)
            finally:
                self._ended.set()

        if executor:
            executor.submit(run)
        else:
            Thread(target=run, daemon=True).start()

    @property
    def running(self) -> bool:
        return not self._ended.is_set()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended by then."""
        return self._ended.wait(seconds)

    def stop(self) -> None:
        self.stopped = True

    def report(self, progress: Progress) -> None:
        """For work that checks `stopped` by itself, so as to end tidily."""
        self.progress = progress

    def report_or_stop(self, progress: Progress) -> None:
        """For any other work: once stopped, it ends when it next reports."""
        # Work that reports its last unit may already have been stored.
        if self.stopped and (progress.done < progress.total or not progress.total):
            raise _StoppedError
        self.progress = progress
