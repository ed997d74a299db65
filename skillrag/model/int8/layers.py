"""Int8 linear layers inside transformers' own models, for those that are not built like Llama."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skillrag.model.int8.conversion import linear_layers
from skillrag.model.int8.graph import Compiled, Graph
from skillrag.model.int8.weights import layer_sizes, read_layer

# A graph has threads of its own, and one graph for each layer would start thousands.
_PER_GRAPH = 8


class Int8Linear(nn.Module):
    def __init__(self, graph: Compiled, widths: list[int], place: int) -> None:
        super().__init__()
        self._graph, self._place = graph, place
        self._idle = [np.empty((0, width), np.float32) for width in widths]
        self.bias: Tensor | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        given = list(self._idle)
        given[self._place] = inputs.reshape(-1, inputs.shape[-1]).contiguous().numpy()
        outputs = torch.from_numpy(self._graph(*given)[self._place])
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], outputs.shape[-1])


def load_layers(path: Path, threads: int) -> dict[str, Int8Linear]:
    names = list(layer_sizes(path))
    layers: dict[str, Int8Linear] = {}
    for start in range(0, len(names), _PER_GRAPH):
        graph, some = Graph(), {it: read_layer(path, it) for it in names[start:][:_PER_GRAPH]}
        compiled = graph.compile([graph.linear(graph.input(), it) for it in some.values()], threads)
        widths = [len(parts["balance"]) for parts in some.values()]
        layers |= {name: Int8Linear(compiled, widths, place) for place, name in enumerate(some)}
    return layers


def install(network: nn.Module, path: Path, threads: int) -> None:
    """Swap in the int8 layers; whatever else the network has becomes float32."""
    linears = linear_layers(network)
    for name, layer in load_layers(path, threads).items():
        if (bias := linears[name].bias) is not None:
            layer.bias = bias.detach().float()
        network.set_submodule(name, layer)
    network.float()

    # Between its own operations torch's threads would spin on the cores that onnxruntime needs.
    def keep_to(count: int) -> Any:
        return lambda *_: torch.set_num_threads(count)

    network.register_forward_pre_hook(keep_to(1))
    network.register_forward_hook(keep_to(threads), always_call=True)
