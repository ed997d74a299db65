"""Long work: how it reports progress, and how it runs in the background."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from threading import Event, Thread
from typing import Any, Generic, TypeVar

from skillrag.errors import one_line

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
