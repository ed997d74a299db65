"""Tokens a second with no cache, drafts or batching, and the most that the kernel allows."""

import time
from timeit import repeat

import numpy as np
import torch

from skillrag.model.engine import Engine
from skillrag.model.int8.graph import ZERO_LEVEL, Graph
from skillrag.model.int8.weights import int8_path, layer_sizes
from skillrag.model.runners import Feed

_READ = 512
_WRITTEN = 32


@torch.inference_mode()
def raw_speed(engine: Engine, tokens: list[int]) -> dict[str, float]:
    runner, rows = engine.runner, engine.limits.rows
    tokens = (tokens * (_READ + _WRITTEN))[: _READ + _WRITTEN]
    runner.forget()
    context = runner.open(tokens, 0)
    assert context is not None

    def speed(end: int, step: int, wanted: int) -> float:
        started, count = time.perf_counter(), end - len(context.tokens)
        while chunk := tokens[len(context.tokens) : end][:step]:
            runner.read([Feed(context, chunk, wanted)])
            context.tokens += chunk
        return count / (time.perf_counter() - started)

    speeds = {"reading": speed(_READ, rows, 1), "writing": speed(len(tokens), 1, 1)}
    runner.close(context)
    if engine.info.precision == "int8":
        sizes = layer_sizes(int8_path(engine.info.revision))
        # Reading needs the output layer for one token only.
        speeds["kernel_reading"] = _kernel_speed(rows) / (
            sum(sizes.values()) - sizes.get("lm_head", 0)
        )
        speeds["kernel_writing"] = _kernel_speed(1) / sum(sizes.values())
    return speeds


def _kernel_speed(rows: int) -> float:
    """Multiplications a second, at best, over more weights than a processor's cache holds."""
    graph, random = Graph(), np.random.default_rng(0)
    weights = [random.integers(-63, 64, (2048, 8192), np.int8) for _ in range(16)]
    levels, one = graph.input(np.uint8), np.array(1, np.float32)
    products = [graph("MatMulIntegerToFloat", levels, it, one, one, ZERO_LEVEL) for it in weights]
    run = graph.compile(products, torch.get_num_threads())
    inputs = random.integers(0, 256, (rows, 2048), np.uint8)
    return rows * sum(it.size for it in weights) / min(repeat(lambda: run(inputs), number=1))
