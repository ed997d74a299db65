"""The file of converted weights."""

import math
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from skillrag.storage.faults import Stored
from skillrag.storage.home import home, replacing

RECIPE = 1
"""Part of the converted file's name: raise it whenever `quantise` changes."""

Parts = dict[str, np.ndarray]
"""One linear layer's arrays."""

_PARTS = ("weight", "scale", "balance", "float_columns", "float_weight")
_GROUP = 32


def int8_path(revision: str) -> Path:
    return home() / "weights" / f"{revision}-int8-v{RECIPE}.safetensors"


def rotation(width: int) -> np.ndarray:
    """Applied to each group of inputs and of weights alike, it leaves their product unchanged."""
    return _hadamard(math.gcd(width, _GROUP))


def save_weights(layers: Mapping[str, Parts], path: Path) -> None:
    arrays = {f"{name}:{part}": parts[part] for name, parts in layers.items() for part in _PARTS}
    stored = _stored(path)
    with stored.accessing(), replacing(path) as scratch:
        try:
            save_file(arrays, scratch, {name: _checksum(parts) for name, parts in layers.items()})
        except SafetensorError as error:
            raise stored.out_of_reach(str(error).rpartition("error: ")[2]) from error


def layer_sizes(path: Path) -> dict[str, int]:
    """Each layer's number of weights, by name."""
    stored = _stored(path)
    with stored.accessing(), stored.parsing("its header"), safe_open(path, "numpy") as file:
        names = sorted({key.partition(":")[0] for key in file.keys()})  # noqa: SIM118
        return {it: math.prod(file.get_slice(f"{it}:weight").get_shape()) for it in names}


def read_layer(path: Path, name: str) -> Parts:
    # Mapped and not copied, and unmapped with the last of its arrays, so it is never held twice.
    stored = _stored(path)
    with stored.accessing(), stored.parsing(f"the layer {name!r}"), safe_open(path, "pt") as file:
        parts = {part: file.get_tensor(f"{name}:{part}").numpy() for part in _PARTS}
        checksums = file.metadata()
    if checksums and checksums.get(name) != _checksum(parts):
        raise stored.damaged(f"the layer {name!r} is not as it was written")
    return parts


@cache
def _hadamard(size: int) -> np.ndarray:
    if size == 1:
        return np.ones((1, 1), np.float32)
    return np.kron(np.array([[1, 1], [1, -1]], np.float32) / math.sqrt(2), _hadamard(size // 2))


def _stored(path: Path) -> Stored:
    return Stored("The file of int8 weights", path, "delete it and it is made again")


def _checksum(parts: Parts) -> str:
    checksum = 0
    for part in _PARTS:
        checksum = zlib.crc32(parts[part].data, checksum)
    return f"{checksum:08x}"
