"""How far the running precision strays from float32."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from skillrag.loop.gates import Gate
from skillrag.model.chat import Chat
from skillrag.model.reference import Reading, read_through
from skillrag.model.requests import Reply, Request
from skillrag.model.runners import Runner
from skillrag.speed.recording import Recording
from skillrag.tasks import Progress, Report

_WINDOW = 256
_WINDOWS = 4
_POOLED = 32


def read_text(runner: Runner, tokens: list[int]) -> list[Reading]:
    windows = [tokens[start : start + _WINDOW] for start in range(0, len(tokens) - 1, _WINDOW)]
    return [read_through(runner, window[:1], window[1:]) for window in windows[:_WINDOWS]]


def text_fidelity(ours: list[Reading], exact: list[Reading]) -> dict[str, float]:
    def perplexity(readings: list[Reading]) -> float:
        return math.exp(-fmean(logprob for each in readings for logprob in each.logprobs))

    same = [
        a == b
        for one, other in zip(ours, exact, strict=True)
        for a, b in zip(one.top_tokens, other.top_tokens, strict=True)
    ]
    # Pooled over about as many tokens as an attempt has, at each probed layer.
    pooled = [
        np.array(
            [
                it.states[at:][:_POOLED].mean(0)
                for it in side
                for at in range(0, len(it.states), _POOLED)
            ]
        )
        for side in (ours, exact)
    ]
    cosines = np.multiply(*pooled).sum(-1) / np.prod(np.linalg.norm(pooled, axis=-1), 0)
    return {
        "tokens": len(same),
        "perplexity": perplexity(ours),
        "float32_perplexity": perplexity(exact),
        "perplexity_ratio": perplexity(ours) / perplexity(exact),
        "same_top_token": fmean(same),
        "mean_state_cosine": float(cosines.mean()),
        "lowest_state_cosine": float(cosines.min()),
    }


def gate_agreement(
    gate: Gate,
    attempts: Sequence[tuple[Request, Reply, bool]],
    exact: Runner,
    chat: Chat,
    report: Report,
) -> dict[str, float | None]:
    """Whether the gate decides alike when float32 reads the very same attempts."""
    same = []
    for done, (request, reply, closed_book) in enumerate(attempts):
        report(Progress("The gate on float32 states", done, len(attempts), "attempt"))
        reading = read_through(exact, chat.prompt(request), list(reply.tokens))
        reread = replace(reply, states=reading.states.mean(0), logprobs=reading.logprobs)
        same.append(gate.judge(reply, closed_book).passed == gate.judge(reread, closed_book).passed)
    return {"attempts": len(same), "same_decision": fmean(same) if same else None}


def gated_calls(recording: Recording) -> list[tuple[Request, Reply, bool]]:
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
