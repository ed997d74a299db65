"""Which model and precision this hardware gets, and why."""

from dataclasses import dataclass

from skillrag.errors import SkillRagError
from skillrag.model.hardware import Hardware
from skillrag.settings import PRECISIONS, check_choice

GEMMA_LARGE = "google/gemma-2-9b-it"
GEMMA_SMALL = "google/gemma-2-2b-it"
SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
SMOLLM2 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
OBSERVER = SMOLLM3
"""Reads other systems' answers on a CPU. SmolLM2 cannot tell whether passages hold an answer."""

_USUAL_PRECISION = {"cuda": "nf4", "mps": "full", "cpu": "int8"}
# Free GPU memory in GB, by bits a weight: the weights, plus room for the cache and a batch.
_GEMMA_NEEDS = {
    GEMMA_LARGE: {4: 11.0, 16: 23.0, 32: 42.0},
    GEMMA_SMALL: {4: 4.5, 16: 7.5, 32: 13.0},
}
_SMOLLM_NEEDS = {SMOLLM3: 8.0, SMOLLM2: 4.2}
# Free main memory in GB, by precision and device.
_SMOLLM3_NEEDS = {("full", "cpu"): 16.0, ("full", "mps"): 10.0}
_QUANTISED_SMOLLM3_NEEDS = 7.0


@dataclass(frozen=True)
class Choice:
    name: str
    precision: str
    device: str
    reason: str


def choices(hardware: Hardware, name: str | None, precision: str | None) -> list[Choice]:
    """What to load, best first. Later entries are fallbacks, and a named model has none."""
    if precision is not None:
        check_choice("precision", precision, PRECISIONS)
    device = "cpu" if precision == "int8" else hardware.device
    if hardware.chosen and device != hardware.device:
        raise SkillRagError(f"int8 runs only on the CPU, and --device is {hardware.device}.")
    if name is not None:
        return [Choice(name, precision or _USUAL_PRECISION[device], device, "You chose it.")]
    if device == "cuda":
        return _on_cuda(hardware, precision)
    return _in_main_memory(hardware, precision, device, _why_not_gemma(hardware, device))


def _in_main_memory(
    hardware: Hardware, precision: str | None, device: str, reason: str
) -> list[Choice]:
    precision = precision or _USUAL_PRECISION[device]
    needed = _SMOLLM3_NEEDS.get((precision, device), _QUANTISED_SMOLLM3_NEEDS)
    if hardware.memory_free_gb >= needed:
        return [Choice(name, precision, device, reason) for name in (SMOLLM3, SMOLLM2)]
    short = (
        f"SmolLM3-3B notices its failures better, but needs {needed:.0f} GB of free memory, and "
        f"this machine has {hardware.memory_free_gb:.1f} GB."
    )
    return [Choice(SMOLLM2, precision, device, f"{reason} {short}")]


def _why_not_gemma(hardware: Hardware, device: str) -> str:
    if device == "mps":
        return "4-bit Gemma2 needs a CUDA GPU; this is Apple's."
    if device != hardware.device:
        return "int8 runs on the CPU, and Gemma2 is too slow there."
    if hardware.chosen or hardware.notice:
        return "Gemma2 is too slow on a CPU."
    return "No CUDA GPU was found, and Gemma2 is too slow on a CPU."


def _on_cuda(hardware: Hardware, precision: str | None) -> list[Choice]:
    # Gemma2 overflows float16, so without bfloat16 its full precision is float32.
    bits = 4 if precision != "full" else 16 if hardware.bfloat16 else 32
    free = f"The CUDA GPU has {hardware.gpu_free_gb:.0f} GB free"
    options = [
        Choice(name, precision or "nf4", "cuda", f"{free}, enough for this Gemma2 in {bits} bits.")
        for name, needs in _GEMMA_NEEDS.items()
        if hardware.gpu_free_gb >= needs[bits]
    ]
    reason = "It stands in for Gemma2." if options else f"{free}, too little for Gemma2."
    options += [
        Choice(name, precision or "full", "cuda", reason)
        for name, needs in _SMOLLM_NEEDS.items()
        if hardware.gpu_free_gb >= needs or (hardware.chosen and name == SMOLLM2)
    ]
    on_cpu = [] if hardware.chosen else _in_main_memory(hardware, precision, "cpu", reason)
    return options + on_cpu
