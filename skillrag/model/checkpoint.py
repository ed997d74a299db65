"""A model's configuration and tensors, read from its folder without building the network."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from safetensors import safe_open
from torch import Tensor

from skillrag.model.download import weight_files


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config: Any = transformers.AutoConfig.from_pretrained(folder)
        files = [safe_open(path, "pt") for path in weight_files(folder)]
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def tensor(self, name: str) -> Tensor:
        """Mapped from the file, so only the rows that are used take memory."""
        tensor: Tensor = self._files[name].get_tensor(name)
        return tensor

    def array(self, name: str) -> np.ndarray:
        return self.tensor(name).float().numpy()

    @property
    def end_ids(self) -> int | list[int] | None:
        path = self.folder / "generation_config.json"
        declared = json.loads(path.read_bytes()) if path.exists() else {}
        usual = getattr(self.config.get_text_config(), "eos_token_id", None)
        ids: int | list[int] | None = declared.get("eos_token_id", usual)
        return ids

    @property
    def head_size(self) -> int:
        config = self.config
        return int(
            getattr(config, "head_dim", 0) or config.hidden_size // config.num_attention_heads
        )

    def rotates(self, layer: int) -> bool:
        """Whether a layer has rotary positions. In SmolLM3's list, 1 says that it does."""
        listed = getattr(self.config, "no_rope_layers", None)
        return not listed or bool(listed[layer])

    def rotary_frequencies(self) -> tuple[np.ndarray, float]:
        """And the factor on their sines and cosines."""
        from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

        rope, size = self.config.rope_parameters, self.head_size
        if rope["rope_type"] == "default":
            return (rope["rope_theta"] ** (-np.arange(0, size, 2) / size)).astype(np.float32), 1.0
        frequencies, factor = ROPE_INIT_FUNCTIONS[rope["rope_type"]](self.config)
        return frequencies.numpy(), float(factor)
