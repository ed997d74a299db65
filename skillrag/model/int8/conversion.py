"""Quantising a model's linear layers, guided by their inputs on a short text."""

from pathlib import Path

import torch
from torch import Tensor, nn

from skillrag.model.int8.weights import Parts, rotation, save_weights

_FLOAT_COLUMNS = 16
# AVX2 adds pairs of products in 16 bits, so one factor must give up a bit to avoid overflow.
_WEIGHT_LEVELS = 63
# Only so many of a layer's rows are in float32 at a time: an output layer would take gigabytes.
_ROWS = 256


def calibration_text() -> str:
    return Path(__file__).with_name("calibration.txt").read_text(encoding="utf-8")


def convert(network: nn.Module, calibration: list[int], path: Path) -> None:
    """Store the network's linear layers in int8. The network is used up."""
    layers = {name: _Converting(linear) for name, linear in linear_layers(network).items()}
    for name, layer in layers.items():
        network.set_submodule(name, layer)
    with torch.inference_mode():
        network.float()(torch.tensor([calibration]), use_cache=False)
    save_weights({name: layer.parts for name, layer in layers.items() if layer.parts}, path)


def linear_layers(network: nn.Module) -> dict[str, nn.Linear]:
    return {name: layer for name, layer in network.named_modules() if type(layer) is nn.Linear}


def quantise(weight: Tensor, activation_range: Tensor) -> Parts:
    columns = activation_range.topk(min(_FLOAT_COLUMNS, len(activation_range))).indices
    weight_range = torch.stack([rows.abs().amax(0) for rows in weight.split(_ROWS)]).amax(0)
    stretch = (activation_range.clamp_min(1e-5) / weight_range.float().clamp_min(1e-5)).sqrt()
    turn = torch.from_numpy(rotation(weight.shape[1]))
    levels, scale = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight))
    for start in range(0, len(weight), _ROWS):
        some = slice(start, start + _ROWS)
        rows = (weight[some].float() * stretch).index_fill_(1, columns, 0)
        rows = (rows.view(-1, len(turn)) @ turn).view(rows.shape)
        scale[some] = rows.abs().amax(1).clamp_min(1e-12) / _WEIGHT_LEVELS
        levels[some] = rows.div_(scale[some, None]).round_()
    parts = {
        "weight": levels,
        "scale": scale,
        "balance": stretch.reciprocal().index_fill_(0, columns, 0),
        "float_columns": columns,
        "float_weight": weight[:, columns].T.float().contiguous(),
    }
    return {name: part.numpy() for name, part in parts.items()}


class _Converting(nn.Module):
    """Runs a layer in float32 and quantises it on the way."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = linear.weight.detach()
        self._bias = 0 if linear.bias is None else linear.bias.detach().float()
        self.parts: Parts = {}

    def forward(self, inputs: Tensor) -> Tensor:
        self.parts = quantise(self._weight, inputs.flatten(0, -2).abs().amax(0))
        outputs = [inputs @ rows.float().T for rows in self._weight.split(_ROWS)]
        return torch.cat(outputs, -1) + self._bias
