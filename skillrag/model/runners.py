"""Forward passes that return log-probabilities and hidden states together."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from skillrag.model.attention import use_packed_attention
from skillrag.model.prefixes import Block, Context, PrefixCache
from skillrag.trace import States

Logprobs = Tensor | np.ndarray
"""They stay on the device that made them, since only a few are ever read."""

_MOST_CACHED_TOKENS = 60_000


@dataclass(frozen=True)
class Feed:
    context: Context
    tokens: list[int]
    wanted: int
    """How many of the last tokens need log-probabilities and states."""


class Runner(Protocol):
    packs: bool
    """Whether it reads many sequences at once and can take tokens back."""

    def open(self, prompt: list[int], room: int) -> Context | None: ...

    def close(self, context: Context) -> None: ...

    def forget(self, memory_share: float = 1.0) -> None:
        """Empty the cache, and from now on let it fill this share of its budget."""

    def read(self, feeds: list[Feed]) -> tuple[Logprobs, States]:
        """Of the wanted rows: rows by vocabulary, and rows by layers by size."""


def packed(feeds: list[Feed]) -> tuple[list[int], list[int], list[int]]:
    """The feeds as one row: its tokens, their positions, and which of them are wanted."""
    tokens: list[int] = []
    positions: list[int] = []
    wanted: list[int] = []
    for feed in feeds:
        tokens += feed.tokens
        start = len(feed.context.tokens)
        positions += range(start, start + len(feed.tokens))
        wanted += range(len(tokens) - feed.wanted, len(tokens))
    return tokens, positions, wanted


class CachingRunner:
    """The prefix cache of a runner that packs sequences."""

    packs = True

    def __init__(self, tokens: int) -> None:
        self._budget = min(tokens, _MOST_CACHED_TOKENS)
        self._cache = PrefixCache(self._budget)

    def open(self, prompt: list[int], room: int) -> Context | None:
        return self._cache.open(prompt, room)

    def close(self, context: Context) -> None:
        self._cache.close(context)

    def forget(self, memory_share: float = 1.0) -> None:
        self._cache.clear()
        self._cache.budget = int(self._budget * memory_share)


class PackedRunner(CachingRunner):
    def __init__(self, network: Any, layers: tuple[int, ...], tokens: int) -> None:
        super().__init__(tokens)
        self.network, self._layers = network, layers
        use_packed_attention(network)

    def read(self, feeds: list[Feed]) -> tuple[Logprobs, States]:
        tokens, positions, wanted = packed(feeds)
        logprobs, states, _ = _forward(
            self.network,
            self._layers,
            tokens,
            wanted,
            position_ids=torch.tensor([positions], device=self.network.device),
            packing=[(feed.context, len(feed.tokens)) for feed in feeds],
            use_cache=False,
        )
        return logprobs, states


class PlainRunner:
    """One sequence at a time in the model's own cache: slower, but any architecture works."""

    packs = False

    def __init__(self, network: Any, layers: tuple[int, ...]) -> None:
        self.network, self._layers = network, layers
        self._caches: dict[Context, Any] = {}

    def open(self, prompt: list[int], room: int) -> Context:
        return Context([], [], Block(0))

    def close(self, context: Context) -> None:
        self._caches.pop(context, None)

    def forget(self, memory_share: float = 1.0) -> None:
        """Nothing outlives a sequence here."""

    def read(self, feeds: list[Feed]) -> tuple[Logprobs, States]:
        (feed,) = feeds
        logprobs, states, output = _forward(
            self.network,
            self._layers,
            feed.tokens,
            list(range(len(feed.tokens) - feed.wanted, len(feed.tokens))),
            cache=self._caches.get(feed.context),
            use_cache=True,
        )
        self._caches[feed.context] = output.cache
        return logprobs, states


def _forward(
    network: Any, layers: tuple[int, ...], tokens: list[int], wanted: list[int], **inputs: Any
) -> tuple[Logprobs, States, Any]:
    rows = torch.tensor(wanted, dtype=torch.long, device=network.device)
    output = network(
        input_ids=torch.tensor([tokens], device=network.device),
        logits_to_keep=rows,
        output_hidden_states=list(layers),
        **inputs,
    )
    logits = output.logits[0]
    if len(logits) != len(wanted):  # the architecture ignores logits_to_keep
        logits = logits[rows]
    states = torch.stack([output.hidden_states[layer][0, rows] for layer in layers], 1)
    return logits.float().log_softmax(-1), states.float().cpu().numpy(), output


@torch.inference_mode()
def best_runner(network: Any, layers: tuple[int, ...], memory: int) -> Runner:
    """The packed runner, if it gives this network's own results on a short trial.

    `memory` is in bytes, for keys and values.
    """
    plain, original = PlainRunner(network, layers), network.config._attn_implementation
    kinds = set(getattr(network.config.get_text_config(), "layer_types", None) or ())
    if not network.is_backend_compatible() or kinds - {"full_attention", "sliding_attention"}:
        return plain
    expected, _ = _trial(plain)
    try:
        states, block = _trial(PackedRunner(network, layers, 0))
        # Loose, because rounding differs in int8 and bfloat16; a wrong attention is far off.
        if torch.cosine_similarity(states, expected, -1).min() > 0.98:
            return PackedRunner(network, layers, memory * block.capacity // block.data.nbytes)
    except (TypeError, RuntimeError, AttributeError, IndexError):
        pass
    network.set_attn_implementation(original)
    return plain


def _trial(runner: Runner) -> tuple[Tensor, Block]:
    tokens = list(range(20, 26))
    context = runner.open(tokens, 0)
    assert context is not None
    runner.read([Feed(context, tokens[:4], 1)])
    context.tokens += tokens[:4]
    _, states = runner.read([Feed(context, tokens[4:], 2)])
    runner.close(context)
    return torch.from_numpy(states), context.own
