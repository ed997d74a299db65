"""A model whose text an endpoint writes, while the local model reads it for its hidden states."""

import time
from dataclasses import dataclass, replace
from threading import Event, Lock, Semaphore, Thread

from skillrag.model.endpoint import Endpoint as Endpoint
from skillrag.model.requests import Job, LanguageModel, Request
from skillrag.trace import Cost

_IDLE_SECONDS = 0.05
# A local server may answer one call at a time, and the others' timeouts run while they wait.
_CALLS_AT_ONCE = 4


@dataclass(eq=False)
class _Relay:
    """A job on its way from the endpoint through the observer."""

    job: Job
    reading: Job | None = None
    seconds: float = 0.0


class RemoteWriter:
    """A `LanguageModel`. Its replies have the endpoint's text and the observer's tokens."""

    def __init__(self, endpoint: Endpoint, observer: LanguageModel) -> None:
        self.endpoint, self.observer = endpoint, observer
        self.info = observer.info
        self._writing: list[_Relay] = []
        self._reading: list[_Relay] = []
        self._local: list[Job] = []
        self._lock, self._written = Lock(), Event()
        self._calls = Semaphore(_CALLS_AT_ONCE)

    @property
    def width(self) -> int:
        return self.observer.width

    def clip(self, text: str, tokens: int) -> str:
        return self.observer.clip(text, tokens)

    def submit(self, job: Job) -> None:
        with self._lock:
            if not is_for_writer(job.request):
                self.observer.submit(job)
                self._local.append(job)
                return
            self._writing.append(relay := _Relay(job))
        # Not a pool's thread, for which Ctrl+C would wait until the call timed out.
        Thread(target=self._write, args=[relay], daemon=True).start()

    def step(self) -> None:
        self._written.clear()
        has_work = self._hand_over()
        self.observer.step()
        self._hand_over()
        if self._writing and not has_work:
            self._written.wait(_IDLE_SECONDS)

    def _write(self, relay: _Relay) -> None:
        job = relay.job
        try:
            with self._calls:
                if job.cancelled:
                    return
                started = time.perf_counter()
                job.text = self.endpoint.write(job.request)
        except Exception as error:
            job.error = error
        else:
            relay.seconds = time.perf_counter() - started
            relay.reading = Job(replace(job.request, forced=job.text), job.urgent, job.owner)
        self._written.set()

    def _hand_over(self) -> bool:
        """Pass written texts to the observer and its results back. Whether it has work left."""
        with self._lock:
            for relay in list(self._writing):
                if relay.job.ended:
                    self._writing.remove(relay)
                elif relay.reading:
                    self._writing.remove(relay)
                    self._reading.append(relay)
                    try:
                        self.observer.submit(relay.reading)
                    except Exception as error:
                        relay.reading.error = error
            self._reading = [relay for relay in self._reading if not _settled(relay)]
            self._local = [job for job in self._local if not job.ended]
            return bool(self._reading or self._local)


def _settled(relay: _Relay) -> bool:
    job, reading = relay.job, relay.reading
    assert reading is not None
    reading.cancelled, job.error = job.cancelled, reading.error
    if reply := reading.reply:
        job.written_tokens = len(reply.tokens)
        job.reply = replace(reply, text=job.text, cost=reply.cost + Cost(seconds=relay.seconds))
    return job.ended


def is_for_writer(request: Request) -> bool:
    """One token is never a text: it weighs options, or only fills the cache."""
    is_observers = request.observing or request.options or request.forced is not None
    return not is_observers and request.max_tokens > 1


def writer_of(model: LanguageModel) -> Endpoint | None:
    return model.endpoint if isinstance(model, RemoteWriter) else None
