"""Tokens a second with no cache, drafts or batching, and the most that the kernel allows."""

import time

import torch

from skillrag.model.engine import Engine
from skillrag.model.int8 import Int8Linear
from skillrag.model.readers import Feed

_READ = 512
_WRITTEN = 32


@torch.inference_mode()
def raw_speed(engine: Engine, tokens: list[int]) -> dict[str, float]:
    reader, rows = engine.reader, engine.limits.rows
    tokens = (tokens * (_READ + _WRITTEN))[: _READ + _WRITTEN]
    reader.forget()
    context = reader.open(tokens, 0)
    assert context is not None

    def speed(end: int, step: int, wanted: int) -> float:
        started, count = time.perf_counter(), end - len(context.tokens)
        while chunk := tokens[len(context.tokens) : end][:step]:
            # Fetching the result makes a GPU finish before the clock is read.
            reader.read([Feed(context, chunk, wanted)])[0].sum().item()
            context.tokens += chunk
        return count / (time.perf_counter() - started)

    speeds = {"reading": speed(_READ, rows, 1), "writing": speed(len(tokens), 1, 1)}
    reader.close(context)
    layers = [layer for layer in reader.network.modules() if isinstance(layer, Int8Linear)]
    if layers:
        # Reading needs the output head, the last layer, for one token only.
        speeds["kernel_reading"] = _kernel_speed(layers[:-1], rows)
        speeds["kernel_writing"] = _kernel_speed(layers, 1)
    return speeds


def _kernel_speed(layers: list[Int8Linear], rows: int) -> float:
    inputs = {width: torch.rand(rows, width) for width in {layer.width for layer in layers}}
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        for layer in layers:
            layer.kernel(inputs[layer.width])
        seconds.append(time.perf_counter() - started)
    return rows / min(seconds)
