"""Attention on onnxruntime, straight from the blocks of the prefix cache."""

from functools import cache

import numpy as np

from skillrag.model.int8.graph import Compiled, Graph
from skillrag.model.prefixes import Context


class Attention:
    """One sequence's new tokens, over all that it has read, at each layer in turn."""

    def __init__(self, context: Context, count: int, group: int, layers: int, threads: int) -> None:
        self._context, self._layers = context, layers
        self._past = context.spans(len(context.tokens))
        self._end = context.spans(len(context.tokens) + count)[-1][1]
        future = np.triu(np.full((count, count), -np.inf, np.float32), 1)
        self._mask = future.repeat(group, 0)
        self._sizes = np.array([*(held for _, held in self._past), count], np.int64)
        self._attend = _attention_graph(len(self._sizes), threads)

    def __call__(self, layer: int, queries: np.ndarray, new: np.ndarray, rows: int) -> np.ndarray:
        """Store the `new` keys and values, and attend from the last `rows` of the queries."""
        count = len(queries)
        self._context.own.allocate(new[0], self._layers)[
            layer, :, self._end - count : self._end
        ] = new
        if not rows:
            return np.empty((0, queries[0].size), np.float32)
        past = [part for block, held in self._past for part in block.data[layer, :, :held]]
        mask = self._mask[-rows * queries.shape[2] :]
        return self._attend(queries[-rows:], mask, self._sizes, *past, *new)[0].reshape(rows, -1)


@cache
def _attention_graph(blocks: int, threads: int) -> Compiled:
    """Keys and values are tokens by heads by size, so a block's start is read without a copy."""
    graph = Graph()
    queries, mask, sizes = graph.input(), graph.input(), graph.input(np.int64)
    keys, values = zip(*((graph.input(), graph.input()) for _ in range(blocks)), strict=True)
    # The heads that share their keys become rows of one product, which reads those keys once.
    by_head = graph("Transpose", queries, perm=[1, 0, 2, 3])
    flat = graph(
        "Concat",
        graph("Shape", by_head, end=1),
        np.array([-1]),
        graph("Shape", by_head, start=3),
        axis=0,
    )
    grouped = graph("Reshape", by_head, flat)
    scores = [graph("FusedMatMul", grouped, its, transB=1, transBatchB=1) for its in keys]
    scores[-1] = graph("Add", scores[-1], mask)
    weights = graph("Softmax", graph("Concat", *scores, axis=2))
    parts = zip(graph.several(blocks, "Split", weights, sizes, axis=2), values, strict=True)
    total = graph("Sum", *(graph("FusedMatMul", part, its, transBatchB=1) for part, its in parts))
    by_token = graph(
        "Transpose", graph("Reshape", total, graph("Shape", by_head)), perm=[1, 0, 2, 3]
    )
    return graph.compile([by_token], threads)
