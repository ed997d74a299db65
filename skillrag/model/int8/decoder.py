"""Models built like Llama, run whole on onnxruntime: one graph from each attention to the next."""

from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from skillrag.model.checkpoint import Checkpoint
from skillrag.model.int8.attention import Attention
from skillrag.model.int8.graph import Compiled, Graph
from skillrag.model.int8.weights import read_layer
from skillrag.model.runners import CachingRunner, Feed, packed

_LIKE_LLAMA = ("llama", "granite", "mistral", "qwen2", "qwen3", "smollm3")
# The others change their frequencies with a sequence's length.
_FIXED_ROTARY = ("default", "linear", "llama3", "yarn")
# Packing the weights is most of a start. A graph holds them twice while it is built.
_MOST_BUILT_AT_ONCE = 4


def is_like_llama(config: Any) -> bool:
    return (
        config.model_type in _LIKE_LLAMA
        and config.hidden_act == "silu"
        and not getattr(config, "sliding_window", None)
        and config.rope_parameters["rope_type"] in _FIXED_ROTARY
    )


class Decoder(CachingRunner):
    def __init__(
        self, checkpoint: Checkpoint, path: Path, layers: tuple[int, ...], memory: int, threads: int
    ) -> None:
        config = self._config = checkpoint.config
        self._checkpoint, self._path, self._probed, self._threads = (
            checkpoint,
            path,
            layers,
            threads,
        )
        self._depth, self._heads = config.num_hidden_layers, config.num_key_value_heads
        self._group = config.num_attention_heads // self._heads
        self._size = checkpoint.head_size
        self._frequencies, self._amplitude = checkpoint.rotary_frequencies()
        self._embeddings = checkpoint.tensor("model.embed_tokens.weight")
        super().__init__(memory // (2 * self._depth * self._heads * self._size * 4))
        with ThreadPoolExecutor(min(threads, _MOST_BUILT_AT_ONCE)) as pool:
            output = pool.submit(self._output_graph)
            self._stages = list(pool.map(self._stage, range(self._depth)))
        self._output = output.result()

    def read(self, feeds: list[Feed]) -> tuple[np.ndarray, np.ndarray]:
        tokens, positions, wanted = packed(feeds)
        angles = np.outer(np.array(positions, np.float32), self._frequencies)[None]
        rotary = np.cos(angles) * self._amplitude, np.sin(angles) * self._amplitude
        spans = list(pairwise(accumulate((len(feed.tokens) for feed in feeds), initial=0)))
        attentions = [
            Attention(feed.context, len(feed.tokens), self._group, self._depth, self._threads)
            for feed in feeds
        ]
        # Row by row, since a larger copy would wake torch's threads beside onnxruntime's.
        inputs = [np.stack([self._embeddings[token].float().numpy() for token in tokens])]
        states = []
        for layer, stage in enumerate(self._stages):
            hidden, queries, new = stage(*rotary, *inputs)
            if layer in self._probed:
                states.append(hidden[wanted])
            # Past the last layer's keys and values, only the rows that predict a token matter.
            last = layer == self._depth - 1
            attended = [
                attend(layer, queries[a:b], new[:, a:b], feed.wanted if last else b - a)
                for attend, feed, (a, b) in zip(attentions, feeds, spans, strict=True)
            ]
            inputs = [hidden[wanted] if last else hidden, np.concatenate(attended)]
        logprobs = self._output(*inputs)[0] if wanted else np.empty((0, 0), np.float32)
        return logprobs, np.stack(states, 1)

    def _stage(self, layer: int) -> Compiled:
        """Gives the layer's input, its queries, and its keys and values."""
        graph, name, config = Graph(), f"model.layers.{layer}", self._config
        cos, sin, hidden = graph.input(), graph.input(), graph.input()
        if layer:
            hidden = self._after_attention(graph, layer - 1, hidden, graph.input())
        else:
            hidden = graph("Mul", hidden, _number(getattr(config, "embedding_multiplier", 1)))
        normed = self._norm(graph, f"{name}.input_layernorm", hidden)

        def heads(kind: str, count: int) -> str:
            rows = self._linear(graph, f"{name}.self_attn.{kind}_proj", normed)
            if f"{name}.self_attn.{kind}_norm.weight" in self._checkpoint:
                rows = graph.reshape(rows, -1, self._size)
                rows = self._norm(graph, f"{name}.self_attn.{kind}_norm", rows)
            if kind != "v" and self._checkpoint.rotates(layer):
                rows = graph.reshape(rows, 1, -1, count * self._size)
                rows = graph("RotaryEmbedding", rows, cos, sin, num_heads=count)
            return rows

        scale = _number(getattr(config, "attention_multiplier", self._size**-0.5))
        queries = graph("Mul", heads("q", config.num_attention_heads), scale)
        queries = graph.reshape(queries, -1, self._heads, self._group, self._size)
        new = [graph.reshape(heads(it, self._heads), 1, -1, self._heads, self._size) for it in "kv"]
        return graph.compile([hidden, queries, graph("Concat", *new, axis=0)], self._threads)

    def _output_graph(self) -> Compiled:
        graph = Graph()
        hidden = self._after_attention(graph, self._depth - 1, graph.input(), graph.input())
        logits = self._linear(graph, "lm_head", self._norm(graph, "model.norm", hidden))
        logits = graph("Div", logits, _number(getattr(self._config, "logits_scaling", 1)))
        return graph.compile([graph("LogSoftmax", logits)], self._threads)

    def _after_attention(self, graph: Graph, layer: int, hidden: str, attended: str) -> str:
        name, share = f"model.layers.{layer}", getattr(self._config, "residual_multiplier", 1)

        def added(residual: str, linear: str, rows: str) -> str:
            return graph("Add", residual, self._linear(graph, f"{name}.{linear}", rows, share))

        hidden = added(hidden, "self_attn.o_proj", attended)
        normed = self._norm(graph, f"{name}.post_attention_layernorm", hidden)
        gate, up = (self._linear(graph, f"{name}.mlp.{it}_proj", normed) for it in ("gate", "up"))
        # With an alpha of one, this is SiLU.
        return added(hidden, "mlp.down_proj", graph("Mul", graph("QuickGelu", gate, alpha=1.0), up))

    def _linear(self, graph: Graph, name: str, rows: str, times: float = 1) -> str:
        parts, bias = read_layer(self._path, name), f"{name}.bias"
        parts |= {part: parts[part] * _number(times) for part in ("scale", "float_weight")}
        has_bias = bias in self._checkpoint
        return graph.linear(rows, parts, self._checkpoint.array(bias) * times if has_bias else None)

    def _norm(self, graph: Graph, name: str, rows: str) -> str:
        weight = self._checkpoint.array(f"{name}.weight")
        return graph("RMSNormalization", rows, weight, epsilon=float(self._config.rms_norm_eps))


def _number(value: float) -> np.ndarray:
    return np.array(value, np.float32)
