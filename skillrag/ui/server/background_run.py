"""Live work that outlasts the request that began it, so that a reloaded page can pick it up."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from threading import Condition
from time import monotonic

from skillrag.errors import SkillRagError
from skillrag.tasks import Task

AWAY_SECONDS = 15.0
"""How long it goes on after its page has left."""
# Gradio may drop a stream without closing it.
_SILENT_SECONDS = 45.0
_QUIET_SECONDS = 1.0


class BackgroundRun:
    def __init__(self, steps: Iterator[object], explain: Callable[[Exception], str]) -> None:
        self._changed, self._steps_done = Condition(), 0
        self.running = True
        self._deadline = monotonic() + _SILENT_SECONDS
        self._task = Task("Running", lambda _: self._work(steps), explain=explain)

    def follow(self) -> Iterator[None]:
        """Yields after a step, or after several if the page is slower. Ends when the work does.

        It also yields every second, since only then does Gradio notice that a page has left.
        """
        seen = 0
        try:
            while True:
                self._deadline = monotonic() + _SILENT_SECONDS
                with self._changed:
                    if self.running and self._steps_done == seen:
                        self._changed.wait(_QUIET_SECONDS)
                    seen = self._steps_done
                if not self.running:
                    break
                yield
        finally:
            self._deadline = monotonic() + AWAY_SECONDS
        self._task.wait()
        if self._task.problem:
            raise SkillRagError(self._task.problem)

    def _work(self, steps: Iterator[object]) -> None:
        try:
            with closing(_closable(steps)) as each_step:
                for _ in each_step:
                    if monotonic() > self._deadline:
                        break
                    with self._changed:
                        self._steps_done += 1
                        self._changed.notify_all()
        finally:
            with self._changed:
                self.running = False
                self._changed.notify_all()


def _closable(steps: Iterator[object]) -> Generator[object, None, None]:
    yield from steps
