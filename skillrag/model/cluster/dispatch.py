"""Sending each job to a worker, and to another if that one dies."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import ray
from ray.exceptions import ActorUnavailableError, RayError

from skillrag.errors import SkillRagError
from skillrag.model.cluster.worker import WorkerModel
from skillrag.model.requests import Job

_STEP_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class RemoteWorker:
    """A worker, as the calling machine knows it."""

    name: str
    actor: Any
    model: WorkerModel


class ClusterModel:
    """A `LanguageModel` as wide as all its workers together. One thread may use it."""

    def __init__(self, workers: Sequence[RemoteWorker], notify: Callable[[str], None]) -> None:
        self.workers, self._notify = list(workers), notify
        self.info = workers[0].model.info
        self._clip: Callable[[str, int], str] = ray.get(workers[0].actor.clipper.remote())
        self._sent: dict[Any, tuple[Job, RemoteWorker]] = {}
        self._assigned: WeakKeyDictionary[object, RemoteWorker] = WeakKeyDictionary()

    @property
    def width(self) -> int:
        return sum(worker.model.width for worker in self.workers)

    def clip(self, text: str, tokens: int) -> str:
        return self._clip(text, tokens)

    def submit(self, job: Job) -> None:
        # A question stays with the worker whose cache holds its earlier prompts.
        owner = job.owner or job
        if self._assigned.get(owner) not in self.workers:
            busy = Counter(worker for _, worker in self._sent.values())
            self._assigned[owner] = min(self.workers, key=lambda it: busy[it] / it.model.width)
        worker = self._assigned[owner]
        self._sent[worker.actor.finish.remote(job.request)] = job, worker

    def step(self) -> None:
        self._sent = {call: sent for call, sent in self._sent.items() if not sent[0].cancelled}
        if not (calls := list(self._sent)):
            return
        ray.wait(calls, timeout=_STEP_SECONDS)
        for call in ray.wait(calls, num_returns=len(calls), timeout=0)[0]:
            if call in self._sent:
                self._receive(call, *self._sent[call])

    def _receive(self, call: Any, job: Job, worker: RemoteWorker) -> None:
        try:
            finished = ray.get(call)
        except RayError as error:
            self._give_up(worker, cause(error))
            return
        del self._sent[call]
        job.text, job.reply, job.error = finished.text, finished.reply, finished.error

    def _give_up(self, lost: RemoteWorker, why: str) -> None:
        ray.kill(lost.actor)
        self.workers.remove(lost)
        if not self.workers:
            raise SkillRagError(
                f"No Ray worker is left, and the same command resumes. Last was {lost.name}: {why}"
            )
        self._notify(f"Lost {lost.name}, and its questions go to the others: {why}")
        for call, (job, worker) in list(self._sent.items()):
            if worker is lost:
                del self._sent[call]
                self.submit(job)


def cause(error: Exception) -> str:
    """Ray's errors run to many lines, of which the last names the cause."""
    if isinstance(error, ActorUnavailableError):
        return "It can no longer be reached."
    return str(getattr(error, "cause", None) or error).strip().rpartition("\n")[2].strip()
