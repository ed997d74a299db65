"""Real Skill-RAG runs, timed, with every model request kept for replay."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import psutil

from skillrag.loop.driver import drive
from skillrag.loop.events import Finished, Writing
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.solve import solve
from skillrag.model.requests import LanguageModel, Reply, Request
from skillrag.tasks import Progress, Report
from skillrag.trace import Question, Trace


@dataclass
class Recording:
    """A store of replies that keeps everything and replays nothing."""

    calls: list[tuple[Request, Reply]] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    seconds: float = 0.0
    peak_memory: int = 0
    first_token_seconds: list[float] = field(default_factory=list)

    def get(self, request: Request) -> None:
        return None

    def put(self, request: Request, reply: Reply) -> None:
        self.calls.append((request, reply))


def record(
    model: LanguageModel,
    pipeline: Pipeline,
    batches: Sequence[Sequence[Question]],
    doing: str,
    report: Report,
) -> Recording:
    """Run the batches one after another, each batch's questions together."""
    recording, total = Recording(), sum(map(len, batches))
    process = psutil.Process()
    report(Progress(doing, 0, total, "question"))
    for number, batch in enumerate(batches):
        started = time.perf_counter()
        programs = [(each.id, solve(pipeline, each.question, "skill", each.id)) for each in batch]
        for _, event in drive(model, programs, recording):
            recording.peak_memory = max(recording.peak_memory, process.memory_info().rss)
            match event:
                case Exception():
                    raise event
                case Writing(text) if text and len(recording.first_token_seconds) == number:
                    recording.first_token_seconds.append(time.perf_counter() - started)
                case Finished(trace):
                    recording.traces.append(trace)
                    report(Progress(doing, len(recording.traces), total, "question"))
        recording.seconds += time.perf_counter() - started
    return recording


def replay(
    model: LanguageModel, programs: Sequence[Sequence[Request]], doing: str, report: Report
) -> Recording:
    """Ask each list's requests in turn, and the lists together, as a study asks its questions."""
    recording, total, process = Recording(), sum(map(len, programs)), psutil.Process()
    started = time.perf_counter()
    askers = [(None, (request for request in requests)) for requests in programs]
    for _, event in drive(model, askers, recording):
        if isinstance(event, Exception):
            raise event
        recording.peak_memory = max(recording.peak_memory, process.memory_info().rss)
        report(Progress(doing, len(recording.calls), total, "request"))
    recording.seconds = time.perf_counter() - started
    return recording
