"""The benchmark's stages, and the figures made from them."""

import gc
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median
from typing import TYPE_CHECKING, Any

from skillrag.corpus.collection import Collection
from skillrag.loop.driver import stream
from skillrag.loop.runtime import Runtime
from skillrag.loop.warm_up import warm_up
from skillrag.model.requests import Reply, Request
from skillrag.settings import Settings
from skillrag.speed.recording import Recording, record
from skillrag.tasks import Progress, Report
from skillrag.trace import Cost, Question

if TYPE_CHECKING:
    from skillrag.model.chat import Chat
    from skillrag.model.reference import Reference

QUESTIONS = 12
_ASKED_SINGLY = 5
_PLAIN_SAMPLE = 6
_GATE_SAMPLE = 30


@dataclass(frozen=True)
class _PlainSpeed:
    reading: float
    writing: float
    requests: int

    def seconds(self, recording: Recording) -> float:
        """The time for all of a recording's requests. Reading a prompt yields its first token."""
        return sum(
            reply.cost.prompt_tokens / self.reading + (reply.cost.written_tokens - 1) / self.writing
            for _, reply in recording.calls
        )


def benchmark(
    name: str | None,
    precision: str | None,
    questions: Sequence[Question],
    collection: Collection,
    settings: Settings,
    report: Report,
) -> dict[str, Any]:
    started = time.perf_counter()
    # Imported here because importing torch is part of a start.
    from skillrag.model.loading import load

    stages: list[str] = []

    def noting(progress: Progress) -> None:
        stages.append(progress.doing.split()[0])
        report(progress)

    loaded = load(name, precision, noting)
    engine, choice = loaded.engine, loaded.choice
    runtime = Runtime(engine, choice.reason, loaded.notices)
    ready = time.perf_counter() - started

    from skillrag.model.raw_speed import raw_speed
    from skillrag.model.reference import Reference, check_room
    from skillrag.speed import fidelity

    check_room(engine.info.name, choice.device)
    pipeline, chat, model = runtime.pipeline(collection, settings), engine.chat, engine.info
    list(stream(engine, warm_up(pipeline.prompts)))
    singly = [[question] for question in questions[:_ASKED_SINGLY]]
    interactive = record(engine, pipeline, singly, "One at a time", report)
    engine.reader.forget()
    batch = record(engine, pipeline, [questions], "As a study", report)

    report(Progress("Measuring raw speed"))
    text = chat.encode("\n\n".join(each.text for each in islice(collection.passages, 100)))
    raw, ours = raw_speed(engine, text), fidelity.read_text(engine.reader, text)
    gate, notices = pipeline.gate, list(runtime.notices)
    # Both models at once would need 13 GB.
    del loaded, engine, runtime, pipeline
    gc.collect()

    reference = Reference(choice.name, choice.device)
    plain = _time_plain(reference, chat, batch, report)
    exact = reference.reader(model.layers)
    return {
        "model": model.name,
        "precision": model.precision,
        "speedup": {
            "interactive": plain.seconds(interactive) / interactive.seconds,
            "batch": plain.seconds(batch) / batch.seconds,
        },
        "notices": notices,
        "first_start": not {"Downloading", "Converting"}.isdisjoint(stages),
        "seconds_to_ready": ready,
        "interactive": _summary(interactive, plain)
        | {
            "first_token_seconds": median(interactive.first_token_seconds or [0.0]),
            "slowest_first_token_seconds": max(interactive.first_token_seconds, default=0.0),
        },
        "batch": _summary(batch, plain) | {"peak_memory_gb": batch.peak_memory / 1e9},
        "tokens_per_second": raw | {"plain_reading": plain.reading, "plain_writing": plain.writing},
        "plain_requests_timed": plain.requests,
        "text": fidelity.text_fidelity(ours, fidelity.read_text(exact, text)),
        "gate": {"kind": batch.traces[0].rounds[0].verdict.gate}
        | fidelity.gate_agreement(gate, _attempts(batch)[:_GATE_SAMPLE], exact, chat, report),
    }


def _time_plain(
    reference: "Reference", chat: "Chat", recording: Recording, report: Report
) -> _PlainSpeed:
    """Time an evenly spaced sample of the requests: all of them would take an hour."""
    calls = [call for call in recording.calls if call[1].cost.written_tokens > 1]
    sample = calls[:: max(len(calls) // _PLAIN_SAMPLE, 1)][:_PLAIN_SAMPLE]
    reference.time_generate(chat.encode("Warm up."), 2)
    timings = []
    for done, (request, reply) in enumerate(sample):
        report(Progress("Plain transformers", done, len(sample), "request"))
        timings.append(reference.time_generate(chat.prompt(request), reply.cost.written_tokens))
    cost = sum((reply.cost for _, reply in sample), Cost())
    return _PlainSpeed(
        reading=cost.prompt_tokens / sum(timing.reading for timing in timings),
        writing=(cost.written_tokens - len(sample)) / sum(timing.writing for timing in timings),
        requests=len(sample),
    )


def _summary(recording: Recording, plain: _PlainSpeed) -> dict[str, float]:
    questions = len(recording.traces)
    rounds = sum(len(trace.rounds) for trace in recording.traces)
    cost = sum((reply.cost for _, reply in recording.calls), Cost())
    return {
        "questions": questions,
        "requests": len(recording.calls),
        "prompt_tokens": cost.prompt_tokens,
        "read_tokens": cost.read_tokens,
        "written_tokens": cost.written_tokens,
        "seconds_per_question": recording.seconds / questions,
        "plain_seconds_per_question": plain.seconds(recording) / questions,
        "seconds_per_round": recording.seconds / rounds,
        "plain_seconds_per_round": plain.seconds(recording) / rounds,
    }


def _attempts(recording: Recording) -> list[tuple[Request, Reply, bool]]:
    """The calls that went before the gate, and whether each was closed-book."""
    calls = {
        (request.messages, reply.text.strip()): (request, reply)
        for request, reply in recording.calls
        if not request.opening
    }
    # An attempt that opens with findings, or was brought to its answer, is more than one call.
    return [
        (*call, not round_.passages)
        for trace in recording.traces
        for round_ in trace.rounds
        if (call := calls.get((round_.prompt, round_.text)))
    ]
