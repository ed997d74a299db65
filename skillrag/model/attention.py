"""Attention over several sequences packed into one row, plugged into transformers' own models.

Packing means no padding: the linear layers, which cost nearly everything, see exactly the tokens
that need reading. Only attention has to tell the sequences apart.
"""

from typing import Any

import torch
import transformers
from torch import Tensor

from skillrag.model.prefixes import Context

_NAME = "skillrag_packed"


def _packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packing: list[tuple[Context, int]],
    scaling: float | None = None,
    softcap: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    layer, layers = module.layer_idx, module.config.num_hidden_layers
    query = query[0] * (scaling or query.shape[-1] ** -0.5)
    outputs, start = [], 0
    for context, count in packing:
        rows = slice(start, start + count)
        start += count
        stored = context.own.allocate(key, layers)[layer]
        spans = context.spans(len(context.tokens) + count)
        end = spans[-1][1]
        stored[0, :, end - count : end] = key[0, :, rows]
        stored[1, :, end - count : end] = value[0, :, rows]
        past = [block.allocate(key, layers)[layer, :, :, :held] for block, held in spans]
        outputs.append(_attend(query[:, rows], past, softcap, sliding_window))
    return torch.cat(outputs, 1).transpose(0, 1)[None], None


def _attend(query: Tensor, past: list[Tensor], softcap: float | None, window: int | None) -> Tensor:
    """Causal attention of a sequence's newest tokens over the blocks that hold it."""
    heads, count, size = query.shape
    grouped = query.reshape(past[0].shape[1], -1, size)
    scores = torch.cat([torch.bmm(grouped, block[0].mT) for block in past], -1)
    if softcap:
        scores.div_(softcap).tanh_().mul_(softcap)
    length = scores.shape[-1]
    by_head = scores.view(heads, count, length)
    if count > 1:
        future = torch.ones(count, count, dtype=torch.bool, device=query.device).triu_(1)
        by_head[..., -count:].masked_fill_(future, -torch.inf)
    if window and length > window:
        positions = torch.arange(length, device=query.device)
        by_head.masked_fill_(positions <= positions[-count:, None] - window, -torch.inf)
    weights = scores.softmax(-1, dtype=torch.float32).to(query.dtype)
    parts = weights.split([block.shape[2] for block in past], -1)
    output = torch.bmm(parts[0], past[0][1])
    for part, block in zip(parts[1:], past[1:], strict=True):
        output.baddbmm_(part, block[1])
    return output.view(heads, count, size)


def use_packed_attention(network: Any) -> None:
    transformers.AttentionInterface.register(_NAME, _packed_attention)
    network.set_attn_implementation(_NAME)
