"""Which device a model can run on here."""

import gc
from dataclasses import dataclass, field

import psutil

from skillrag.errors import SkillRagError, one_line
from skillrag.settings import DEVICES, check_choice


def free_memory() -> int:
    """In bytes."""
    return int(psutil.virtual_memory().available)


@dataclass(frozen=True)
class Hardware:
    device: str
    gpu_free_gb: float = 0.0
    bfloat16: bool = False
    notice: str | None = None
    """Why a GPU that is there is not used."""
    chosen: bool = False
    """Whether the user named the device."""
    memory_free_gb: float = field(default_factory=lambda: free_memory() / 1e9)


def detect_hardware(device: str | None = None) -> Hardware:
    """The best device that works. One that is named never falls back."""
    import torch

    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if device is not None:
        check_choice("device", device, DEVICES)
        if not present[device]:
            raise SkillRagError(f"torch finds no {device} device here: run `skillrag doctor`.")
    chosen = device is not None
    device = device or next(name for name, is_there in present.items() if is_there)
    if why := device != "cpu" and _why_unusable(device):
        problem = f"This build of torch cannot run on the {device} GPU ({why})"
        if chosen:
            raise SkillRagError(f"{problem}: install one that supports it, or use --device cpu.")
        return Hardware("cpu", notice=f"{problem}, so the CPU is used.")
    if device != "cuda":
        return Hardware(device, chosen=chosen)
    gc.collect()
    torch.cuda.empty_cache()
    bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return Hardware(device, torch.cuda.mem_get_info()[0] / 1e9, bfloat16, chosen=chosen)


def thread_count() -> int:
    """One for each physical core, unless OMP_NUM_THREADS says otherwise."""
    import torch

    return torch.get_num_threads()


def _why_unusable(device: str) -> str | None:
    """torch lists a card that it has no kernels for, and fails only at the first operation."""
    import torch

    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        return one_line(SkillRagError(str(error).partition("\n")[0]))
    return None
