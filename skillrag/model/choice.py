"""Which model and precision this hardware gets, and why."""

import gc
import platform
from dataclasses import dataclass

from skillrag.settings import PRECISIONS, check_choice

GEMMA_LARGE = "google/gemma-2-9b-it"
GEMMA_SMALL = "google/gemma-2-2b-it"
SMOLLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

# Free GPU memory in GB: the NF4 weights plus room for the cache and a batch.
_GEMMA_NEEDS = {GEMMA_LARGE: 11.0, GEMMA_SMALL: 4.5}
_SMOLLM_NEEDS = 4.2


@dataclass(frozen=True)
class Hardware:
    device: str
    int8: bool = False
    gpu_free_gb: float = 0.0


@dataclass(frozen=True)
class Choice:
    name: str
    precision: str
    device: str
    reason: str


def detect_hardware() -> Hardware:
    import torch

    from skillrag.model import int8

    has_int8 = platform.machine().lower() in ("x86_64", "amd64") and int8.available()
    if torch.cuda.is_available():
        gc.collect()
        torch.cuda.empty_cache()
        return Hardware("cuda", has_int8, torch.cuda.mem_get_info()[0] / 1e9)
    return Hardware("mps" if torch.backends.mps.is_available() else "cpu", has_int8)


def choices(hardware: Hardware, name: str | None, precision: str | None) -> list[Choice]:
    """What to load, best first. Later entries are fallbacks, and a named model has none."""
    if precision is not None:
        check_choice("precision", precision, PRECISIONS)
    if name is not None:
        options = [Choice(name, _usual_precision(hardware), hardware.device, "You chose it.")]
    else:
        options = _defaults(hardware)
    return [_with_precision(option, precision, hardware) for option in options]


def _usual_precision(hardware: Hardware) -> str:
    if hardware.device == "cuda":
        return "nf4"
    return "int8" if hardware.device == "cpu" and hardware.int8 else "full"


def _defaults(hardware: Hardware) -> list[Choice]:
    on_cpu = "int8" if hardware.int8 else "full"
    if hardware.device == "mps":
        return [Choice(SMOLLM, "full", "mps", "4-bit Gemma2 needs a CUDA GPU; this is Apple's.")]
    if hardware.device == "cpu":
        reason = "No CUDA GPU was found, and Gemma2 is too slow on a CPU."
        if not hardware.int8:
            reason += " The int8 kernel is not available here."
        return [Choice(SMOLLM, on_cpu, "cpu", reason)]
    free = f"The CUDA GPU has {hardware.gpu_free_gb:.0f} GB free"
    options = [
        Choice(name, "nf4", "cuda", f"{free}, enough for this Gemma2 in 4 bits.")
        for name, needs in _GEMMA_NEEDS.items()
        if hardware.gpu_free_gb >= needs
    ]
    reason = "It stands in for Gemma2." if options else f"{free}, too little for Gemma2."
    if hardware.gpu_free_gb >= _SMOLLM_NEEDS:
        options.append(Choice(SMOLLM, "full", "cuda", reason))
    return [*options, Choice(SMOLLM, on_cpu, "cpu", reason)]


def _with_precision(choice: Choice, precision: str | None, hardware: Hardware) -> Choice:
    if precision is None:
        return choice
    if precision == "int8" and not hardware.int8:
        reason = f"{choice.reason} It runs in full precision: int8 needs torch's x86 kernel."
        return Choice(choice.name, "full", choice.device, reason)
    device = "cpu" if precision == "int8" else choice.device
    return Choice(choice.name, precision, device, choice.reason)
