"""Attention over several sequences packed into one row, plugged into transformers' own models.

Packing means no padding: the linear layers, which cost nearly everything, see exactly the tokens
that need reading. Only attention has to tell the sequences apart.
"""

from typing import Any

import torch
import transformers
from torch import Tensor

from skillrag.model.prefixes import Block, Context

_NAME = "skillrag_packed"
_FEW_ROWS = 16


def _packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    *,
    packing: list[tuple[Context, int]],
    scaling: float | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    layer, layers = module.layer_idx, module.config.num_hidden_layers
    window = attention_mask.shape[-1]
    query = query[0] * (scaling or query.shape[-1] ** -0.5)
    counts = [count for _, count in packing]
    queries, keys, values = (each.split(counts, 1) for each in (query, key[0], value[0]))
    pasts: list[list[Tensor]] = []
    alike: dict[Block, list[int]] = {}
    for index, (context, count) in enumerate(packing):
        context.own.allocate(key[0, :, 0], layers)
        spans = context.spans(len(context.tokens) + count)
        end = spans[-1][1]
        new = context.own.data[layer, :, end - count : end].transpose(1, 2)
        new[0], new[1] = keys[index], values[index]
        pasts.append([block.data[layer, :, :held].transpose(1, 2) for block, held in spans])
        # A long read is bound by arithmetic, and gains nothing from company.
        alike.setdefault(spans[0][0] if count <= _FEW_ROWS else Block(0), []).append(index)
    outputs: dict[int, Tensor] = {}
    for group in alike.values():
        attended = _attend([queries[i] for i in group], [pasts[i] for i in group], softcap, window)
        outputs.update(zip(group, attended, strict=True))
    return torch.cat([outputs[i] for i in range(len(packing))], 1).transpose(0, 1)[None], None


def _attend(
    queries: list[Tensor], pasts: list[list[Tensor]], softcap: float | None, window: int | None
) -> list[Tensor]:
    """Causal attention of sequences that begin in one block, each over the blocks that hold it.

    Writing is bound by reading the cache, and most of that is the worked examples that they share.
    So what they share is read once for all of them.
    """
    common = pasts[0][0][:, :, : min(past[0].shape[2] for past in pasts)]
    shared = common.shape[2]
    grouped = [query.reshape(common.shape[1], -1, query.shape[-1]) for query in queries]
    rows = [each.shape[1] for each in grouped]
    first_scores = torch.bmm(_joined(grouped), common[0].mT).split(rows, 1)
    first_weights, rests = [], []
    for query, own, first, past in zip(queries, grouped, first_scores, pasts, strict=True):
        blocks = [block for block in (past[0][:, :, shared:], *past[1:]) if block.shape[2]]
        scores = torch.cat([first, *(torch.bmm(own, block[0].mT) for block in blocks)], -1)
        weights = _weights(scores, query.shape[1], softcap, window)
        parts = weights.split([shared, *(block.shape[2] for block in blocks)], -1)
        first_weights.append(parts[0])
        rests.append(list(zip(parts[1:], blocks, strict=True)))
    outputs = []
    for query, output, rest in zip(
        queries, torch.bmm(_joined(first_weights), common[1]).split(rows, 1), rests, strict=True
    ):
        for part, block in rest:
            output = torch.baddbmm(output, part, block[1])
        outputs.append(output.reshape(query.shape))
    return outputs


def _weights(scores: Tensor, count: int, softcap: float | None, window: int | None) -> Tensor:
    """From the scores of a sequence's newest `count` tokens, which are changed in place."""
    if softcap:
        scores.div_(softcap).tanh_().mul_(softcap)
    length = scores.shape[-1]
    by_head = scores.view(-1, count, length)
    if count > 1:
        future = torch.ones(count, count, dtype=torch.bool, device=scores.device).triu_(1)
        by_head[..., -count:].masked_fill_(future, -torch.inf)
    if window and length > window:
        positions = torch.arange(length, device=scores.device)
        by_head.masked_fill_(positions <= positions[-count:, None] - window, -torch.inf)
    return scores.softmax(-1, dtype=torch.float32).to(scores.dtype)


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


def _window(local_size: int | None = None, **_: Any) -> Tensor:
    """Stands in for a mask, as wide as its window: some models say only there that they slide."""
    return torch.empty(0, 0, 0, local_size or 0)


def use_packed_attention(network: Any) -> None:
    transformers.AttentionMaskInterface.register(_NAME, _window)
    transformers.AttentionInterface.register(_NAME, _packed_attention)
    network.set_attn_implementation(_NAME)
