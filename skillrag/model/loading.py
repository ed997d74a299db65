"""From a choice of model to a running engine."""

import gc
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from filelock import FileLock
from safetensors import SafetensorError

from skillrag.errors import SkillRagError, one_line
from skillrag.model import int8
from skillrag.model.chat import Chat
from skillrag.model.choice import Choice, Hardware, choices, detect_hardware
from skillrag.model.download import model_folder, weights_digest
from skillrag.model.engine import Engine, Limits
from skillrag.model.readers import best_reader
from skillrag.storage.home import home
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import ModelInfo

_CPU_CACHE_BYTES = 3_000_000_000
_MOST_CACHED_TOKENS = 60_000
_PROBED_DEPTHS = (5 / 12, 7 / 12, 9 / 12, 11 / 12)


@dataclass(frozen=True)
class Loaded:
    engine: Engine
    choice: Choice
    notices: tuple[str, ...]
    """Why each better choice was passed over."""


def load(
    name: str | None = None,
    precision: str | None = None,
    report: Report = silent,
    hardware: Hardware | None = None,
) -> Loaded:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    notices: list[str] = []
    for choice in choices(hardware or detect_hardware(), name, precision):
        try:
            return Loaded(_engine(choice, report), choice, tuple(notices))
        except SkillRagError as error:
            notices.append(str(error))
        except torch.OutOfMemoryError:
            notices.append(f"{choice.name} does not fit in this GPU's free memory.")
        gc.collect()
        torch.cuda.empty_cache()
    raise SkillRagError(" ".join(dict.fromkeys(notices)))


def probed_layers(depth: int) -> tuple[int, ...]:
    """Layers spread over the last two-thirds. The very last is left out: it has been normed."""
    return tuple(sorted({max(1, min(round(depth * share), depth - 1)) for share in _PROBED_DEPTHS}))


def int8_path(revision: str) -> Path:
    return home() / "weights" / f"{revision}-int8-v{int8.RECIPE}.safetensors"


def load_network(folder: Path, precision: str, device: str) -> Any:
    """The transformers model, in `full` or `nf4` precision."""
    dtype = _dtype(device, folder)
    quantisation = None
    if precision == "nf4":
        quantisation = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=dtype,
        )
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, quantization_config=quantisation, device_map={"": device}
    )


def _engine(choice: Choice, report: Report) -> Engine:
    folder = model_folder(choice.name, report)
    revision = weights_digest(folder)
    report(Progress(f"Loading {choice.name} in {choice.precision}"))
    try:
        if choice.precision == "int8":
            tokenizer, network = _load_int8(folder, revision, choice.name, report)
        else:
            tokenizer = _tokenizer(folder, choice.name)
            network = load_network(folder, choice.precision, choice.device)
    except (OSError, ValueError, KeyError, ImportError, SafetensorError) as error:
        raise SkillRagError(f"Could not load {choice.name}: {one_line(error)}") from error
    config = network.config.get_text_config()
    layers = probed_layers(config.num_hidden_layers)
    arithmetic = f"int8-v{int8.RECIPE}" if choice.precision == "int8" else network.dtype
    variant = f"{arithmetic}, template {zlib.crc32(str(tokenizer.chat_template).encode()):08x}"
    return Engine(
        best_reader(network, layers, _cache_budget(network, config)),
        Chat(tokenizer, network.generation_config.eos_token_id),
        ModelInfo(choice.name, revision, choice.precision, layers, variant),
        _limits(choice, getattr(config, "max_position_embeddings", 8192)),
    )


def _tokenizer(folder: Path, name: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if not tokenizer.chat_template:
        raise SkillRagError(f"{name} has no chat template: choose a chat model.")
    return tokenizer


def _load_int8(folder: Path, revision: str, name: str, report: Report) -> tuple[Any, Any]:
    def checkpoint() -> Any:
        # In their own dtype the weights stay mapped, and those replaced are never read.
        return transformers.AutoModelForCausalLM.from_pretrained(folder)

    path = int8_path(revision)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            calibration = Chat(_tokenizer(folder, name), None).encode(int8.calibration_text())
            report(Progress("Converting the weights to int8; only the first start does this"))
            int8.convert(checkpoint(), calibration, path)
            gc.collect()
    # transformers imports itself on first use, on one core: the packing goes on meanwhile.
    with ThreadPoolExecutor(1) as background:
        packing = background.submit(int8.pack, path, torch.get_num_threads())
        tokenizer, network = _tokenizer(folder, name), checkpoint()
    int8.install(network, packing.result())
    return tokenizer, network


def _dtype(device: str, folder: Path) -> torch.dtype:
    if device == "cpu":
        return torch.float32
    if device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    # Gemma2 overflows float16.
    gemma = "gemma" in transformers.AutoConfig.from_pretrained(folder).model_type
    return torch.float32 if gemma else torch.float16


def _cache_budget(network: Any, config: Any) -> int:
    """How many tokens' keys and values may be kept."""
    all_heads = getattr(config, "num_attention_heads", 1)
    heads = getattr(config, "num_key_value_heads", None) or all_heads
    size = getattr(config, "head_dim", None) or config.hidden_size // all_heads
    per_token = 2 * config.num_hidden_layers * heads * size * network.dtype.itemsize
    on_gpu = network.device.type == "cuda"
    memory = torch.cuda.mem_get_info()[0] // 2 if on_gpu else _CPU_CACHE_BYTES
    return int(min(memory // per_token, _MOST_CACHED_TOKENS))


def _limits(choice: Choice, positions: int) -> Limits:
    if choice.device == "cuda":
        return Limits(sequences=16, rows=1024, free_rows=64, positions=positions)
    if choice.precision == "int8" or choice.device == "mps":
        return Limits(sequences=6, rows=64, free_rows=8, positions=positions)
    return Limits(sequences=6, rows=32, free_rows=6, positions=positions)
