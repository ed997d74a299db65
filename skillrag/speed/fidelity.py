"""How far the running precision strays from float32."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from skillrag.loop.check import EvidenceProbes, reading_of
from skillrag.loop.gates import Gate
from skillrag.loop.states import softmax
from skillrag.model.chat import Chat
from skillrag.model.reference import Reading, read_through
from skillrag.model.requests import Reply, Request
from skillrag.model.runners import Runner
from skillrag.speed.recording import Recording
from skillrag.tasks import Progress, Report
from skillrag.trace import Message

_WINDOW = 256
_WINDOWS = 4
_POOLED = 32


@dataclass(frozen=True)
class GatedAttempt:
    calls: tuple[tuple[Request, Reply], ...]
    """The attempt, then its check turn if it had one."""
    closed_book: bool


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
    probes: EvidenceProbes | None,
    attempts: Sequence[GatedAttempt],
    exact: Runner,
    chat: Chat,
    report: Report,
) -> dict[str, float | None]:
    """Whether the gate decides alike when float32 reads the very same attempts and check turns."""

    def passes(closed_book: bool, reply: Reply, checked: Reply | None = None) -> bool:
        reading = reading_of(reply, checked, probes) if checked else None
        return gate.judge(reply, closed_book, reading).passed

    same = []
    for done, attempt in enumerate(attempts):
        report(Progress("The gate on float32 states", done, len(attempts), "attempt"))
        ours = [reply for _, reply in attempt.calls]
        reread = [_reread(request, reply, exact, chat) for request, reply in attempt.calls]
        same.append(passes(attempt.closed_book, *ours) == passes(attempt.closed_book, *reread))
    return {"attempts": len(same), "same_decision": fmean(same) if same else None}


def gated_attempts(recording: Recording) -> list[GatedAttempt]:
    calls = [call for call in recording.calls if not call[0].opening]
    written = {(call[0].messages, call[1].text.strip()): call for call in calls}
    checks = {call[0].messages[:-1]: call for call in calls if call[0].options}
    attempts = []
    for round_ in (round_ for trace in recording.traces for round_ in trace.rounds):
        # An attempt that opens with findings, or was brought to its answer, is more than one call.
        if call := written.get((round_.prompt, round_.text)):
            checked = checks.get((*round_.prompt, Message("assistant", round_.text)))
            attempts.append(
                GatedAttempt((call, checked) if checked else (call,), not round_.passages)
            )
    return attempts


def _reread(request: Request, reply: Reply, exact: Runner, chat: Chat) -> Reply:
    prompt = chat.prompt(request)
    reading = read_through(exact, prompt, list(reply.tokens))
    options = [read_through(exact, prompt, [it]).logprobs[0] for it in chat.option_ids(request)]
    scores = tuple(softmax(options))
    return replace(
        reply, states=reading.states.mean(0), logprobs=reading.logprobs, option_scores=scores
    )
