"""Speed beside plain transformers in float32."""

from statistics import median
from typing import Any

from skillrag.model.chat import Chat
from skillrag.model.reference import Reference
from skillrag.speed.recording import Recording
from skillrag.speed.timing import Timing
from skillrag.tasks import Progress, Report
from skillrag.trace import Cost

_SAMPLE = 6


def beside_plain(
    reference: Reference, chat: Chat, interactive: Recording, batch: Recording, report: Report
) -> dict[str, Any]:
    """An evenly spaced sample of the requests is timed: all of them would take an hour."""
    calls = [call for call in batch.calls if call[1].cost.written_tokens > 1]
    sample, plain = calls[:: max(len(calls) // _SAMPLE, 1)][:_SAMPLE], Timing()
    reference.time_generate(chat.encode("Warm up."), 2)
    for done, (request, reply) in enumerate(sample):
        report(Progress("Plain transformers", done, len(sample), "request"))
        reading, writing = reference.time_generate(chat.prompt(request), reply.cost.written_tokens)
        plain += Timing(reply.cost.prompt_tokens, reading, reply.cost.written_tokens - 1, writing)
    return {
        "speedup": {
            "interactive": _seconds(interactive, plain) / interactive.seconds,
            "batch": _seconds(batch, plain) / batch.seconds,
        },
        "interactive": _summary(interactive, plain)
        | {
            "first_token_seconds": median(interactive.first_token_seconds or [0.0]),
            "slowest_first_token_seconds": max(interactive.first_token_seconds, default=0.0),
        },
        "batch": _summary(batch, plain) | {"peak_memory_gb": batch.peak_memory / 1e9},
        "tokens_per_second": {"plain_reading": plain.reading, "plain_writing": plain.writing},
        "plain_requests_timed": len(sample),
    }


def _seconds(recording: Recording, plain: Timing) -> float:
    """The time for all of a recording's requests. Reading a prompt yields its first token."""
    return sum(
        reply.cost.prompt_tokens / plain.reading + (reply.cost.written_tokens - 1) / plain.writing
        for _, reply in recording.calls
    )


def _summary(recording: Recording, plain: Timing) -> dict[str, float]:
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
        "plain_seconds_per_question": _seconds(recording, plain) / questions,
        "seconds_per_round": recording.seconds / rounds,
        "plain_seconds_per_round": _seconds(recording, plain) / rounds,
    }
