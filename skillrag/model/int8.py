"""Int8 linear layers for x86 CPUs.

torch's stock dynamic int8 ruins small models, because a few activation columns are hundreds of
times larger than the rest. Here those columns stay in float32. The others are balanced against
their weights, then rotated in small groups to flatten the peaks that remain. Every token gets its
own scale, so its result does not depend on what else is in the batch.
"""

import math
import warnings
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from skillrag.storage.faults import Stored
from skillrag.storage.home import replacing

RECIPE = 1
"""Part of the converted file's name: raise it whenever `quantise` changes."""

_FLOAT_COLUMNS = 16
_GROUP = 32
# AVX2 adds pairs of products in 16 bits, so one factor must give up a bit to avoid overflow.
_WEIGHT_LEVELS = 63
_ACTIVATION_LEVELS = 127
_PARTS = ("weight", "scale", "balance", "float_columns", "float_weight")
_CALIBRATION_TEXT = Path(__file__).with_name("int8_calibration.txt")


class Int8Linear(nn.Module):
    """The only user of torch's deprecated quantised operators."""

    def __init__(self, parts: dict[str, Tensor]) -> None:
        super().__init__()
        scale = parts["scale"].double()
        weight = torch._make_per_channel_quantized_tensor(
            parts["weight"], scale, torch.zeros_like(scale, dtype=torch.long), 0
        )
        self.width = weight.shape[1]
        self._packed = torch.ops.quantized.linear_prepack(weight, None)
        # Copies, so that the file these came from can be unmapped.
        self._balance = parts["balance"].clone()
        self._float_columns = parts["float_columns"].clone()
        self._float_weight = parts["float_weight"].clone()
        self.bias: Tensor | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        balanced = _rotated(rows * self._balance)
        peak = balanced.abs().amax(1, keepdim=True).clamp_min_(1e-12)
        outputs = self.kernel(balanced.div_(peak))
        outputs.mul_(peak).addmm_(rows.index_select(1, self._float_columns), self._float_weight)
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], outputs.shape[-1])

    def kernel(self, rows: Tensor) -> Tensor:
        """The int8 product alone, for rows between -1 and 1."""
        product: Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows, 1 / _ACTIVATION_LEVELS, _ACTIVATION_LEVELS + 1, self._packed
        )
        return product


def available() -> bool:
    """Whether this CPU and this torch still have the kernel."""
    if "fbgemm" not in torch.backends.quantized.supported_engines:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.backends.quantized.engine = "fbgemm"
            Int8Linear(quantise(torch.eye(32), torch.ones(32)))(torch.ones(1, 32))
    except (AttributeError, RuntimeError):
        return False
    return True


def quantise(weight: Tensor, activation_range: Tensor) -> dict[str, Tensor]:
    columns = activation_range.topk(min(_FLOAT_COLUMNS, len(activation_range))).indices
    weight_range = weight.abs().amax(0).clamp_min(1e-5)
    stretch = (activation_range.clamp_min(1e-5) / weight_range).sqrt()
    balanced = _rotated((weight * stretch).index_fill_(1, columns, 0))
    scale = balanced.abs().amax(1).clamp_min(1e-12) / _WEIGHT_LEVELS
    return {
        "weight": balanced.div_(scale[:, None]).round_().to(torch.int8),
        "scale": scale,
        "balance": stretch.reciprocal().index_fill_(0, columns, 0),
        "float_columns": columns,
        "float_weight": weight[:, columns].T.contiguous(),
    }


def _rotated(rows: Tensor) -> Tensor:
    """Done to inputs and weights alike, a rotation leaves their product unchanged."""
    size = math.gcd(rows.shape[1], _GROUP)
    return (rows.reshape(-1, size) @ _hadamard(size)).view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))


def calibration_text() -> str:
    return _CALIBRATION_TEXT.read_text(encoding="utf-8")


class _Converting(nn.Module):
    """Runs a layer in float32 and quantises it on the way, so only one is upcast at a time."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = linear.weight.detach()
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        self.parts: dict[str, Tensor] = {}

    def forward(self, inputs: Tensor) -> Tensor:
        weight = self._weight.float()
        self.parts = quantise(weight, inputs.flatten(0, -2).abs().amax(0))
        return nn.functional.linear(inputs, weight, self._bias)


def convert(network: nn.Module, calibration: list[int], path: Path) -> None:
    """Store the network's linear layers in int8. The network is used up."""
    layers = {name: _Converting(linear) for name, linear in _linears(network).items()}
    _swap(network, layers)
    with torch.inference_mode():
        network(torch.tensor([calibration]), use_cache=False)
    tensors = {
        f"{name}:{part}": tensor
        for name, layer in layers.items()
        for part, tensor in layer.parts.items()
    }
    checksums = {name: _checksum(layer.parts) for name, layer in layers.items() if layer.parts}
    stored = _stored(path)
    with stored.accessing(), replacing(path) as scratch:
        try:
            save_file(tensors, scratch, checksums)
        except SafetensorError as error:
            raise stored.out_of_reach(str(error).rpartition("error: ")[2]) from error


def pack(path: Path, threads: int) -> dict[str, Int8Linear]:
    """The stored layers in the kernel's own layout. This is most of a start."""
    stored = _stored(path)
    with stored.accessing(), stored.parsing("its header"):
        file = safe_open(path, "pt")
    try:
        with file, warnings.catch_warnings(action="ignore"):
            names = sorted({key.partition(":")[0] for key in file.keys()})  # noqa: SIM118
            checksums = file.metadata()

            def build(name: str) -> Int8Linear:
                with stored.parsing(f"the layer {name!r}"):
                    parts = {part: file.get_tensor(f"{name}:{part}") for part in _PARTS}
                if checksums and checksums.get(name) != _checksum(parts):
                    raise stored.damaged(f"the layer {name!r} is not as it was written")
                return Int8Linear(parts)

            # One layer per core. With helper threads of their own they would only fight.
            with ThreadPoolExecutor(threads, initializer=_use_one_thread) as pool:
                return dict(zip(names, pool.map(build, names), strict=True))
    finally:
        torch.set_num_threads(threads)


def install(network: nn.Module, layers: dict[str, Int8Linear]) -> None:
    """Swap in the packed layers; whatever else the network has becomes float32."""
    for name, linear in _linears(network).items():
        if name in layers and linear.bias is not None:
            layers[name].bias = linear.bias.detach().float()
    _swap(network, layers)


def _stored(path: Path) -> Stored:
    return Stored("The file of int8 weights", path, "delete it and it is made again")


def _checksum(parts: Mapping[str, Tensor]) -> str:
    checksum = 0
    for part in _PARTS:
        checksum = zlib.crc32(parts[part].numpy().data, checksum)
    return f"{checksum:08x}"


def _linears(network: nn.Module) -> dict[str, nn.Linear]:
    return {name: layer for name, layer in network.named_modules() if type(layer) is nn.Linear}


def _use_one_thread() -> None:
    # Asking first makes torch set this thread up now, and not later from the shared setting.
    torch.get_num_threads()
    torch.set_num_threads(1)


def _swap(network: nn.Module, layers: Mapping[str, nn.Module]) -> None:
    for name, layer in layers.items():
        network.set_submodule(name, layer)
    network.float()
