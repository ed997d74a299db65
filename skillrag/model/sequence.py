"""One job on its way through the engine: what to read next, and what has been written."""

import re
from dataclasses import dataclass, field

import numpy as np

from skillrag.errors import SkillRagError
from skillrag.model.chat import Chat
from skillrag.model.prefixes import Context
from skillrag.model.requests import Job, Reply
from skillrag.model.runners import Feed, Logprobs
from skillrag.trace import Cost, States


@dataclass(eq=False)
class Sequence:
    job: Job
    chat: Chat
    prompt: list[int]
    option_ids: list[int]
    forced: list[int] | None = None
    """Written in place of the likeliest tokens. An end token follows unless `until` matches."""
    context: Context | None = None
    written: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    states: list[States] = field(default_factory=list)
    option_scores: tuple[float, ...] = ()
    read_tokens: int = 0
    seconds: float = 0.0

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.written

    @property
    def unread(self) -> list[int]:
        return self.tokens[len(self.context.tokens) if self.context else 0 :]

    @property
    def room(self) -> int:
        most = self.job.request.max_tokens if self.forced is None else len(self.forced) + 1
        return most - len(self.written)

    def accept(self, feed: Feed, logprobs: Logprobs, states: States) -> None:
        """Take the result of reading `feed`, up to the first drafted token that was wrong."""
        drafted = max(feed.wanted - 1, 0)
        certain = len(feed.tokens) - drafted
        if not self.written:
            self.read_tokens += certain
        feed.context.tokens += feed.tokens[:certain]
        for row, guess in enumerate([*feed.tokens[certain:], None][: feed.wanted]):
            token = self._write(logprobs[row], states[row])
            if self.job.ended or token != guess:
                return
            feed.context.tokens.append(token)

    def _write(self, logprobs: Logprobs, state: States) -> int:
        if not self.written and self.option_ids:
            options = np.array(logprobs[self.option_ids].tolist())
            odds = np.exp(options - options.max())
            self.option_scores = tuple((odds / odds.sum()).tolist())
        token = self._next(logprobs)
        self.written.append(token)
        self.job.written_tokens = len(self.written)
        self.logprobs.append(float(logprobs[token]))
        self.states.append(state)
        text = self.job.text = self.chat.decode(self.written)
        until = self.job.request.until
        is_forced_on = self.forced is not None and len(self.written) < len(self.forced)
        stops = token in self.chat.end_ids or not self.room or (until and re.search(until, text))
        if stops and not is_forced_on:
            self._finish()
        return token

    def _next(self, logprobs: Logprobs) -> int:
        if self.forced is None:
            return int(logprobs.argmax())
        if len(self.written) < len(self.forced):
            return self.forced[len(self.written)]
        return int(max(sorted(self.chat.end_ids), key=lambda token: float(logprobs[token])))

    def _finish(self) -> None:
        pooled = np.mean(self.states, 0)
        if not np.isfinite(pooled).all():
            self.job.error = SkillRagError(
                "The model's hidden states overflowed: try another --precision, or another model."
            )
            return
        self.job.reply = Reply(
            text=self.job.text,
            tokens=tuple(self.written),
            logprobs=tuple(self.logprobs),
            states=pooled,
            option_scores=self.option_scores,
            cost=Cost(len(self.prompt), self.read_tokens, len(self.written), self.seconds),
        )
