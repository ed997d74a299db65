"""Keys and values of what the model has read, shared between prompts that begin alike."""

import math
import mmap
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

# Sharing a short run would keep its whole block alive and add a matrix product to every step.
_SHORTEST_SHARED = 48
# Room for each prompt's worked examples and the last few questions. Older questions are hardly
# ever asked again, and keeping them would only creep up to the budget.
_KEPT_PER_RUNNING = 32


@dataclass(eq=False)
class Block:
    """Room for the keys and values of consecutive tokens."""

    capacity: int
    data: Any = None
    """Layers, keys or values, tokens, heads, head size: a tensor or an array, as first written."""

    def allocate(self, like: Any, layers: int) -> Any:
        if self.data is None:
            self.data = _empty(like, (layers, 2, self.capacity, *like.shape[-2:]))
        return self.data


@dataclass(eq=False)
class Context:
    """One sequence: the starts of other sequences' blocks, then a block of its own."""

    tokens: list[int]
    """What has been read. It only grows, so others can safely share any start of it."""
    shared: list[tuple[Block, int]]
    own: Block

    def spans(self, length: int) -> list[tuple[Block, int]]:
        """The blocks that hold the first `length` tokens, with how many each holds."""
        spans = []
        for block, held in [*self.shared, (self.own, self.own.capacity)]:
            if length > 0:
                spans.append((block, min(held, length)))
            length -= held
        return spans


def common_length(first: list[int], second: list[int]) -> int:
    for index, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return index
    return min(len(first), len(second))


class PrefixCache:
    """Holds recent contexts within a budget of tokens, forgetting the least recently used."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._running: list[Context] = []
        self._finished: list[Context] = []
        self._most_running = 0

    def open(self, prompt: list[int], room: int) -> Context | None:
        """A context that has read all it can of `prompt`; None while memory is short."""
        source, reused = self._longest_match(prompt[:-1])
        shared = source.spans(reused) if source else []
        copied = shared.pop() if shared and shared[-1][1] < _SHORTEST_SHARED else None
        own = Block(len(prompt) + room - sum(held for _, held in shared))
        context = Context(prompt[:reused], shared, own)
        if self._running and _size([*self._running, context]) > self.budget:
            return None
        # A context that shares nothing holds a prompt's worked examples, so it goes last.
        in_use = {block for block, _ in shared}
        self._finished.sort(key=lambda old: (not old.shared, old.own in in_use))
        self._most_running = max(self._most_running, len(self._running) + 1)
        del self._finished[: -_KEPT_PER_RUNNING * self._most_running]
        while self._finished and _size([*self._running, *self._finished, context]) > self.budget:
            self._finished.pop(0)
        if copied and (data := copied[0].data) is not None:
            own.allocate(data, len(data))[:, :, : copied[1]] = data[:, :, : copied[1]]
        self._running.append(context)
        return context

    def close(self, context: Context) -> None:
        self._running.remove(context)
        self._finished.append(context)

    def clear(self) -> None:
        self._finished.clear()

    def _longest_match(self, prompt: list[int]) -> tuple[Context | None, int]:
        matches = [(c, common_length(c.tokens, prompt)) for c in self._finished + self._running]
        return max(matches, key=lambda match: match[1], default=(None, 0))


def _size(contexts: list[Context]) -> int:
    blocks = {c.own for c in contexts} | {block for c in contexts for block, _ in c.shared}
    return sum(block.capacity for block in blocks)


def _empty(like: Any, shape: tuple[int, ...]) -> Any:
    if isinstance(like, Tensor) and not like.is_cpu:
        return like.new_empty(shape)
    # Pages of its own go back to the system. In malloc's heap, small objects settle in the hole
    # that a forgotten block leaves, the next block does not fit, and memory grows without end.
    pages = mmap.mmap(-1, math.prod(shape) * like.itemsize, access=mmap.ACCESS_COPY)
    # Attention reads a block in strides, which large pages make quicker. Only Linux has the hint.
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    if isinstance(like, np.ndarray):
        return np.frombuffer(pages, like.dtype).reshape(shape)
    return torch.frombuffer(pages, dtype=like.dtype).view(shape)
