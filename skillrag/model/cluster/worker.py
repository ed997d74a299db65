"""What runs on each worker: a model, and nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from skillrag.model.requests import Job, Request
from skillrag.tasks import silent
from skillrag.trace import ModelInfo


@dataclass(frozen=True)
class WorkerModel:
    """The model that a worker has loaded."""

    info: ModelInfo
    width: int
    reason: str
    notices: tuple[str, ...]


class Worker:
    """A Ray actor. Its calls overlap, so the engine batches them as it does a local study's."""

    def __init__(self) -> None:
        self._model_thread = ThreadPoolExecutor(1)
        self._step: asyncio.Future[None] | None = None

    async def has_started(self) -> None:
        """Returns once Ray has found room for this worker."""

    async def load(
        self, name: str | None, precision: str | None, device: str | None
    ) -> WorkerModel:
        from skillrag.model.loading import load

        loading = self._model_thread.submit(load, name, precision, silent, device)
        loaded = await asyncio.wrap_future(loading)
        self._engine = loaded.engine
        return WorkerModel(
            self._engine.info, self._engine.width, loaded.choice.reason, loaded.notices
        )

    async def clipper(self) -> Callable[[str, int], str]:
        """It carries the tokenizer, so that clipping a passage costs the caller no round trip."""
        return self._engine.chat.clip

    async def finish(self, request: Request) -> Job:
        job = Job(request)
        try:
            self._engine.submit(job)
        except Exception as error:
            job.error = error
        while not job.ended:
            # One step advances every job, so the calls share it.
            if self._step is None or self._step.done():
                self._step = asyncio.wrap_future(self._model_thread.submit(self._engine.step))
            await self._step
        return job
