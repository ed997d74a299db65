"""The queue of live runs: first come, first served."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from time import monotonic

from skillrag.errors import SkillRagError

LENGTH = 20
"""Those that run count too."""
# Gradio may drop a cancelled stream without closing it, and that must not hold up the rest.
_ABSENT_SECONDS = 30


class RunQueue:
    def __init__(self) -> None:
        self._last_seen: dict[object, float] = {}
        self._joining = Lock()

    def __len__(self) -> int:
        return len(self._present())

    @contextmanager
    def joined(self) -> Iterator[Callable[[], int]]:
        """Yields a way to count the runs ahead. One that stops asking is passed over."""
        ticket = object()

        def ahead() -> int:
            self._last_seen[ticket] = monotonic()
            return self._present().index(ticket)

        with self._joining:
            if len(self) >= LENGTH:
                raise SkillRagError(f"The queue is full, with {LENGTH} questions: try again soon.")
            ahead()
        try:
            yield ahead
        finally:
            del self._last_seen[ticket]

    def _present(self) -> list[object]:
        since = monotonic() - _ABSENT_SECONDS
        return [ticket for ticket, seen in self._last_seen.copy().items() if seen > since]
