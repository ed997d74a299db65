"""From a choice of model to a running engine."""

import gc
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from filelock import FileLock
from safetensors import SafetensorError

from skillrag.errors import SkillRagError, one_line
from skillrag.model.chat import Chat
from skillrag.model.checkpoint import Checkpoint
from skillrag.model.choice import Choice, choices
from skillrag.model.download import model_folder, weights_digest
from skillrag.model.engine import Engine, Limits
from skillrag.model.hardware import detect_hardware, free_memory, thread_count
from skillrag.model.int8.conversion import calibration_text, convert
from skillrag.model.int8.weights import RECIPE, int8_path
from skillrag.model.runners import Runner, best_runner
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import ModelInfo

_CPU_CACHE_BYTES = 3_000_000_000
# Larger int8 weights take their room from the cache, so that a 3B model runs in 7 GB.
_INT8_BYTES, _LEAST_CACHE_BYTES = 5_500_000_000, 2_000_000_000
# Where memory is short, a small cache that reads prompts again is quicker than swapping.
_SHORT_CACHE_BYTES, _WORKING_BYTES = 1_000_000_000, 1_000_000_000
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
    device: str | None = None,
) -> Loaded:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    hardware = detect_hardware(device)
    notices = [hardware.notice] if hardware.notice else []
    for choice in choices(hardware, name, precision):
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


def int8_cache_bytes(weights: int, free: int) -> int:
    usual = min(max(_INT8_BYTES - weights, _LEAST_CACHE_BYTES), _CPU_CACHE_BYTES)
    return min(usual, max(free - weights - _WORKING_BYTES, _SHORT_CACHE_BYTES))


def load_network(folder: Path, precision: str, device: str) -> Any:
    """The transformers model, in `full` or `nf4` precision."""
    dtype = _dtype(device, folder)
    if device == "mps":
        # transformers casts weights on several threads, and two threads crash Apple's GPU.
        os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"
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
        checkpoint = Checkpoint(folder)
        config = checkpoint.config.get_text_config()
        layers = probed_layers(config.num_hidden_layers)
        tokenizer = _tokenizer(folder, choice.name)
        chat = Chat(tokenizer, checkpoint.end_ids)
        if choice.precision == "int8":
            path = _converted(folder, revision, chat, report)
            runner, arithmetic = _int8_runner(checkpoint, path, layers), f"int8-v{RECIPE}"
        else:
            network = load_network(folder, choice.precision, choice.device)
            on_gpu = choice.device == "cuda"
            memory = torch.cuda.mem_get_info()[0] // 2 if on_gpu else _CPU_CACHE_BYTES
            runner, arithmetic = best_runner(network, layers, memory), network.dtype
    except (OSError, ValueError, KeyError, ImportError, SafetensorError) as error:
        raise SkillRagError(f"Could not load {choice.name}: {one_line(error)}") from error
    variant = f"{arithmetic}, template {zlib.crc32(str(tokenizer.chat_template).encode()):08x}"
    return Engine(
        runner,
        chat,
        ModelInfo(choice.name, revision, choice.precision, layers, variant),
        _limits(choice, getattr(config, "max_position_embeddings", 8192)),
    )


def _tokenizer(folder: Path, name: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if not tokenizer.chat_template:
        raise SkillRagError(f"{name} has no chat template: choose a chat model.")
    return tokenizer


def _converted(folder: Path, revision: str, chat: Chat, report: Report) -> Path:
    path = int8_path(revision)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            report(Progress("Converting the weights to int8; only the first start does this"))
            convert(_mapped_network(folder), chat.encode(calibration_text()), path)
            gc.collect()
    return path


def _int8_runner(checkpoint: Checkpoint, path: Path, layers: tuple[int, ...]) -> Runner:
    from skillrag.model.int8.decoder import Decoder, is_like_llama
    from skillrag.model.int8.layers import install

    threads, memory = thread_count(), int8_cache_bytes(path.stat().st_size, free_memory())
    if is_like_llama(checkpoint.config):
        return Decoder(checkpoint, path, layers, memory, threads)
    network = _mapped_network(checkpoint.folder)
    install(network, path, threads)
    return best_runner(network, layers, memory)


def _mapped_network(folder: Path) -> Any:
    # In their own dtype the weights stay mapped, and those replaced are never read.
    return transformers.AutoModelForCausalLM.from_pretrained(folder)


def _dtype(device: str, folder: Path) -> torch.dtype:
    if device == "cpu":
        return torch.float32
    if device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    # Gemma2 overflows float16.
    gemma = "gemma" in transformers.AutoConfig.from_pretrained(folder).model_type
    return torch.float32 if gemma else torch.float16


def _limits(choice: Choice, positions: int) -> Limits:
    if choice.device == "cuda":
        return Limits(sequences=16, rows=1024, free_rows=64, positions=positions)
    if choice.precision == "int8":
        return Limits(sequences=6, rows=128, free_rows=4, positions=positions)
    if choice.device == "mps":
        return Limits(sequences=6, rows=64, free_rows=8, positions=positions)
    return Limits(sequences=6, rows=32, free_rows=6, positions=positions)
