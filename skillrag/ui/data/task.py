"""Work that runs beside the page, which looks in on it."""

from collections.abc import Callable
from threading import Thread
from typing import Generic, TypeVar

from skillrag.errors import one_line
from skillrag.tasks import Progress, Report

_Result = TypeVar("_Result")
_QUICK_SECONDS = 0.3


class _StoppedError(Exception):
    """Not a SkillRagError, which readers take for a fault in one file."""


class Task(Generic[_Result]):
    def __init__(self, doing: str, work: Callable[[Report], _Result]) -> None:
        self.progress = Progress(doing)
        self.result: _Result | None = None
        self.problem: str | None = None
        self.stopped = False
        self._thread = Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()
        # Quick work is shown done, without a flash of progress.
        self._thread.join(_QUICK_SECONDS)

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """It ends when it next reports progress."""
        self.stopped = True

    def _run(self, work: Callable[[Report], _Result]) -> None:
        try:
            self.result = work(self._report)
        except _StoppedError:
            self.problem = "Stopped."
        except Exception as error:
            self.problem = one_line(error)

    def _report(self, progress: Progress) -> None:
        # Work that reports its last unit may already have been stored.
        if self.stopped and (progress.done < progress.total or not progress.total):
            raise _StoppedError
        self.progress = progress
