"""Continuous batching: each step reads or writes a little of every job that fits."""

import time
from collections import deque
from dataclasses import dataclass, replace
from threading import Lock

import torch

from skillrag.errors import SkillRagError
from skillrag.model.chat import Chat
from skillrag.model.drafts import Drafter
from skillrag.model.prefixes import common_length
from skillrag.model.requests import Job
from skillrag.model.runners import Feed, Runner
from skillrag.model.sequence import Sequence
from skillrag.trace import ModelInfo

_WORTH_WAITING_FOR = 16


@dataclass(frozen=True)
class Limits:
    sequences: int
    rows: int
    """Tokens per forward pass: few enough that Stop answers quickly."""
    free_rows: int
    """Up to this many rows cost about as much as one, so drafts may fill them."""
    positions: int

    def halved(self) -> "Limits":
        return replace(self, sequences=max(self.sequences // 2, 1), rows=max(self.rows // 2, 1))


class Engine:
    """A `LanguageModel` that any number of threads may submit to and step."""

    def __init__(self, runner: Runner, chat: Chat, info: ModelInfo, limits: Limits) -> None:
        self.runner, self.chat, self.info = runner, chat, info
        self.limits = limits if runner.packs else replace(limits, sequences=1)
        self._full_limits = self.limits
        self._arrivals: deque[Sequence] = deque()
        self._sequences: list[Sequence] = []
        self._stepping = Lock()
        self._drafter = Drafter()

    @property
    def width(self) -> int:
        return self.limits.sequences

    def clip(self, text: str, tokens: int) -> str:
        return self.chat.clip(text, tokens)

    def forget(self) -> None:
        """Start afresh, with nothing cached and no earlier reply to draft from."""
        self.runner.forget()
        self._drafter = Drafter()

    def submit(self, job: Job) -> None:
        prompt = self.chat.prompt(job.request)
        option_ids = self.chat.option_ids(job.request)
        forced = None if job.request.forced is None else self.chat.encode(job.request.forced)
        sequence = Sequence(job, self.chat, prompt, option_ids, forced)
        if len(prompt) + sequence.room > self.limits.positions:
            job.error = SkillRagError(
                f"The prompt has {len(prompt):,} tokens and {self.info.name} holds "
                f"{self.limits.positions:,}: lower k or the number of rounds."
            )
            return
        self._arrivals.append(sequence)

    def step(self) -> None:
        # Whoever holds the lock advances everyone's jobs, so there is no need to queue for it.
        if not self._stepping.acquire(timeout=0.05):
            return
        try:
            with torch.inference_mode():
                self._step()
        finally:
            self._stepping.release()

    def _step(self) -> None:
        while self._arrivals:
            self._sequences.append(self._arrivals.popleft())
        self._retire()
        batch: dict[Sequence, Feed] = {}
        try:
            self._schedule(batch)
            if batch:
                self._run(batch)
        except torch.OutOfMemoryError:
            self._make_do_with_less(next(iter(batch or self._sequences)))
        except Exception as error:
            for sequence in batch or self._sequences:
                sequence.job.error = error
        self._retire()

    def _schedule(self, batch: dict[Sequence, Feed]) -> None:
        urgent = [sequence for sequence in self._sequences if sequence.job.urgent]
        candidates = (urgent or self._sequences)[: self.limits.sequences]
        rows = 0
        # Writers go first: they ride along with another job's reading at little cost.
        for sequence in sorted(candidates, key=lambda s: not s.written):
            if rows < self.limits.rows and self._admit(sequence, candidates):
                assert sequence.context is not None
                unread = sequence.unread
                tokens = unread[: self.limits.rows - rows]
                batch[sequence] = Feed(sequence.context, tokens, int(tokens == unread))
                rows += len(tokens)
        for sequence, feed in batch.items():
            if feed.wanted and sequence.forced is not None:
                # A draft that is always accepted, so no runner has to take tokens back.
                known = sequence.forced[len(sequence.written) :][: self.limits.rows - rows]
                batch[sequence] = Feed(feed.context, feed.tokens + known, 1 + len(known))
                rows += len(known)
        writers = [
            sequence
            for sequence, feed in batch.items()
            if feed.wanted and self.runner.packs and sequence.forced is None
        ]
        spare = min(self.limits.free_rows, self.limits.rows) - rows
        for sequence in writers:
            feed, free = batch[sequence], spare // len(writers)
            draft = self._drafter.draft(sequence.tokens, free, sequence.room - 1)
            batch[sequence] = Feed(feed.context, feed.tokens + draft, 1 + len(draft))

    def _admit(self, sequence: Sequence, candidates: list[Sequence]) -> bool:
        if sequence.context:
            return True
        for other in candidates:
            # Let another job finish reading a start that this one can then reuse.
            if other.context and not other.written:
                shared = common_length(other.prompt, sequence.prompt)
                if shared > len(other.context.tokens) + _WORTH_WAITING_FOR:
                    return False
        sequence.context = self.runner.open(sequence.tokens, sequence.room)
        if sequence.context is None and not any(other.context for other in candidates):
            # The memory is held by jobs that wait behind this one.
            self._release(self._sequences)
            sequence.context = self.runner.open(sequence.tokens, sequence.room)
        return sequence.context is not None

    def _run(self, batch: dict[Sequence, Feed]) -> None:
        started = time.perf_counter()
        feeds = list(batch.values())
        logprobs, states = self.runner.read(feeds)
        per_row = (time.perf_counter() - started) / sum(len(feed.tokens) for feed in feeds)
        first = 0
        for sequence, feed in batch.items():
            rows, first = slice(first, first + feed.wanted), first + feed.wanted
            sequence.seconds += per_row * len(feed.tokens)
            sequence.accept(feed, logprobs[rows], states[rows])

    def _make_do_with_less(self, culprit: Sequence) -> None:
        """After running out of GPU memory: halve the batch. Jobs keep what they have written."""
        if self.limits != self.limits.halved():
            self.limits = self.limits.halved()
        else:
            culprit.job.error = SkillRagError(
                f"{self.info.name} ran out of GPU memory on a single prompt: "
                "lower k, or choose a smaller model."
            )
            self.limits = self._full_limits
        self._release(self._sequences)
        self.runner.forget(self.limits.sequences / self._full_limits.sequences)
        torch.cuda.empty_cache()

    def _retire(self) -> None:
        ended = [sequence for sequence in self._sequences if sequence.job.ended]
        self._release(ended)
        for sequence in ended:
            self._drafter.remember(sequence.prompt, sequence.written)
        self._sequences = [sequence for sequence in self._sequences if sequence not in ended]

    def _release(self, sequences: list[Sequence]) -> None:
        for sequence in sequences:
            if sequence.context:
                self.runner.close(sequence.context)
                sequence.context = None
