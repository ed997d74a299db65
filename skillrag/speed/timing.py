"""Time spent reading prompts, apart from time spent writing replies."""

import time
from dataclasses import astuple, dataclass

from skillrag.model.requests import Job, LanguageModel


@dataclass(frozen=True)
class Timing:
    read_tokens: int = 0
    reading_seconds: float = 0.0
    """Until the first written token."""
    written_tokens: int = 0
    """After that."""
    writing_seconds: float = 0.0

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def reading(self) -> float:
        """Tokens a second."""
        return self.read_tokens / self.reading_seconds

    @property
    def writing(self) -> float:
        return self.written_tokens / self.writing_seconds

    @property
    def seconds(self) -> float:
        return self.reading_seconds + self.writing_seconds


class TimedModel:
    """A model that runs one job at a time, and adds up its steps."""

    width = 1

    def __init__(self, model: LanguageModel) -> None:
        self.info, self.clip, self.timing = model.info, model.clip, Timing()
        self._model = model
        self._job: Job | None = None

    def submit(self, job: Job) -> None:
        self._job = job
        self._model.submit(job)

    def step(self) -> None:
        if (job := self._job) is None or job.ended:
            return
        before, started = job.written_tokens, time.perf_counter()
        self._model.step()
        seconds = time.perf_counter() - started
        read = job.reply.cost.read_tokens if job.reply else 0
        if before:
            self.timing += Timing(read, 0, job.written_tokens - before, seconds)
        else:
            self.timing += Timing(read, seconds)
