"""Forward passes that return logits and hidden states together."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from skillrag.model.attention import use_packed_attention
from skillrag.model.prefixes import Block, Context, PrefixCache


@dataclass(frozen=True)
class Feed:
    context: Context
    tokens: list[int]
    wanted: int
    """How many of the last tokens need logits and states."""


class Reader(Protocol):
    network: Any
    packs: bool
    """Whether it reads many sequences at once and can take tokens back."""

    def open(self, prompt: list[int], room: int) -> Context | None: ...

    def close(self, context: Context) -> None: ...

    def forget(self, memory_share: float = 1.0) -> None:
        """Empty the cache, and from now on let it fill this share of its budget."""

    def read(self, feeds: list[Feed]) -> tuple[Tensor, Tensor]:
        """Logits (rows by vocabulary) and states (rows by layers by size) of the wanted rows."""


class PackedReader:
    packs = True

    def __init__(self, network: Any, layers: tuple[int, ...], budget: int) -> None:
        self.network, self._layers = network, layers
        self._cache, self._budget = PrefixCache(budget), budget
        use_packed_attention(network)

    def open(self, prompt: list[int], room: int) -> Context | None:
        return self._cache.open(prompt, room)

    def close(self, context: Context) -> None:
        self._cache.close(context)

    def forget(self, memory_share: float = 1.0) -> None:
        self._cache.clear()
        self._cache.budget = int(self._budget * memory_share)

    def read(self, feeds: list[Feed]) -> tuple[Tensor, Tensor]:
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for feed in feeds:
            tokens += feed.tokens
            start = len(feed.context.tokens)
            positions += range(start, start + len(feed.tokens))
            wanted += range(len(tokens) - feed.wanted, len(tokens))
        logits, states, _ = _forward(
            self.network,
            self._layers,
            tokens,
            wanted,
            position_ids=torch.tensor([positions], device=self.network.device),
            packing=[(feed.context, len(feed.tokens)) for feed in feeds],
            use_cache=False,
        )
        return logits, states


class PlainReader:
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

    def read(self, feeds: list[Feed]) -> tuple[Tensor, Tensor]:
        (feed,) = feeds
        logits, states, output = _forward(
            self.network,
            self._layers,
            feed.tokens,
            list(range(len(feed.tokens) - feed.wanted, len(feed.tokens))),
            cache=self._caches.get(feed.context),
            use_cache=True,
        )
        self._caches[feed.context] = output.cache
        return logits, states


def _forward(
    network: Any, layers: tuple[int, ...], tokens: list[int], wanted: list[int], **inputs: Any
) -> tuple[Tensor, Tensor, Any]:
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
    return logits.float(), states.float(), output


@torch.inference_mode()
def best_reader(network: Any, layers: tuple[int, ...], budget: int) -> Reader:
    """The packed reader, if it gives this network's own results on a short trial."""
    plain, original = PlainReader(network, layers), network.config._attn_implementation
    kinds = set(getattr(network.config, "layer_types", None) or ())
    if not network.is_backend_compatible() or kinds - {"full_attention", "sliding_attention"}:
        return plain
    expected = _trial(plain)
    try:
        packed = PackedReader(network, layers, budget)
        # Loose, because rounding differs in int8 and bfloat16; a wrong attention is far off.
        if torch.cosine_similarity(_trial(packed), expected, -1).min() > 0.98:
            return packed
    except (TypeError, RuntimeError, AttributeError, IndexError):
        pass
    network.set_attn_implementation(original)
    return plain


def _trial(reader: Reader) -> Tensor:
    tokens = list(range(20, 26))
    context = reader.open(tokens, 0)
    assert context is not None
    reader.read([Feed(context, tokens[:4], 1)])
    context.tokens += tokens[:4]
    _, states = reader.read([Feed(context, tokens[4:], 2)])
    reader.close(context)
    reader.forget()
    return states
