"""What this machine can run, and what to do where something stands in the way."""

import os
import platform
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import constants

from skillrag.errors import SkillRagError
from skillrag.model import download
from skillrag.model.choice import GEMMA_LARGE, GEMMA_SMALL, Choice, choices
from skillrag.model.download import Size
from skillrag.model.hardware import Hardware, free_memory
from skillrag.model.int8.weights import int8_path
from skillrag.storage.home import home

_GB = 1e9
_DISK_TO_WORK = 0.5 * _GB
# The cache of keys and values, and the libraries.
_MEMORY_TO_WORK = 4.5 * _GB
_MEMORY_TO_WORK_IN_INT8 = 2.5 * _GB
_SMALLER = "HuggingFaceTB/SmolLM2-360M-Instruct"


@dataclass(frozen=True)
class Finding:
    about: str
    found: str
    fix: str | None = None
    """What to do. Only a problem has one."""


def examine(hardware: Hardware, name: str | None, precision: str | None) -> Iterator[Finding]:
    """Loads and downloads nothing. It asks the Hub only for access and for sizes."""
    options = choices(hardware, name, precision)
    sizes: dict[str, Size] = {}
    obstacles: dict[str, str] = {}
    for model in dict.fromkeys([*(option.name for option in options), GEMMA_SMALL]):
        try:
            sizes[model] = download.size_of(model)
        except SkillRagError as error:
            obstacles[model] = str(error)
    chosen = next((option for option in options if option.name in sizes), options[-1])
    size = sizes.get(chosen.name, Size(0, 0))
    yield _hardware(hardware)
    yield _model(chosen, size, obstacles.get(chosen.name))
    yield _gemma(obstacles, needed=options[0].name in (GEMMA_LARGE, GEMMA_SMALL))
    yield _memory(chosen, size)
    yield from _disks(chosen, size)


def _hardware(hardware: Hardware) -> Finding:
    gpus = {"cuda": f"a CUDA GPU with {hardware.gpu_free_gb:.0f} GB free", "mps": "an Apple GPU"}
    gpu, fix = gpus.get(hardware.device, "no GPU"), None
    if hardware.notice:
        gpu = "a GPU that cannot be used"
        fix = f"{hardware.notice} To use the GPU, install a build of torch that supports it."
    elif hardware.device == "cpu" and hardware.chosen:
        gpu = "no GPU, as asked"
    elif hardware.device == "cpu" and shutil.which("nvidia-smi"):
        gpu = "NVIDIA's driver, but no GPU that torch can use"
        fix = (
            "If `nvidia-smi` lists a GPU, check CUDA_VISIBLE_DEVICES, then install the build of "
            "torch for the CUDA version that it shows."
        )
    cores = f"{os.cpu_count()} {platform.machine()} cores"
    return Finding("Hardware", f"{cores}, and {gpu}.", fix)


def _model(chosen: Choice, size: Size, obstacle: str | None) -> Finding:
    found = f"{chosen.name} in {chosen.precision}. {chosen.reason}"
    if size.missing:
        found += f" The first start downloads {size.missing / _GB:.1f} GB."
    elif not obstacle:
        found += " It is on this machine, and runs offline."
    return Finding("Model", found, obstacle)


def _gemma(obstacles: dict[str, str], needed: bool) -> Finding:
    obstacle = obstacles.get(GEMMA_LARGE) or obstacles.get(GEMMA_SMALL)
    if not obstacle:
        return Finding("Gemma2", "It is downloaded, or may be.")
    if needed:
        return Finding("Gemma2", "It is the choice here, but cannot be had.", obstacle)
    return Finding("Gemma2", f"Not needed here. {obstacle}")


def _memory(chosen: Choice, size: Size) -> Finding:
    free = free_memory()
    # A checkpoint is in 16 bits. On a CPU, `full` doubles it and `int8` halves it.
    times = {"full": 2, "int8": 0.5}.get(chosen.precision, 1) if chosen.device == "cpu" else 1
    to_work = _MEMORY_TO_WORK_IN_INT8 if chosen.precision == "int8" else _MEMORY_TO_WORK
    needed = size.weights * times + to_work if size.weights and chosen.device != "cuda" else 0
    smaller = f", or pass --model {_SMALLER}" if size.weights > _GB else ""
    fix = f"The model needs about {needed / _GB:.0f} GB: close other programs{smaller}."
    return Finding("Memory", f"{free / _GB:.1f} GB free.", fix if free < needed else None)


def _disks(chosen: Choice, size: Size) -> Iterator[Finding]:
    models, needed = Path(constants.HF_HUB_CACHE), _DISK_TO_WORK
    yield _disk("Disk for models", models, size.missing, "HF_HOME")
    if chosen.precision == "int8" and not _is_converted(chosen.name, size):
        needed += size.weights / 2
    if _existing(models).stat().st_dev == _existing(home()).stat().st_dev:
        needed += size.missing
    yield _disk("Disk for your data", home(), needed, "SKILLRAG_HOME")


def _is_converted(name: str, size: Size) -> bool:
    if size.missing or not size.weights:
        return False
    return int8_path(download.weights_digest(download.model_folder(name))).exists()


def _disk(about: str, folder: Path, needed: float, variable: str) -> Finding:
    existing = _existing(folder)
    free = shutil.disk_usage(existing).free
    found, elsewhere = f"{free / _GB:.1f} GB free at {folder}.", f"set {variable} to another folder"
    if needed and not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Finding(about, found, f"{existing} is not a folder you can write to: {elsewhere}.")
    fix = f"That disk needs {needed / _GB:.1f} GB: free some space, or {elsewhere}."
    return Finding(about, found, fix if free < needed else None)


def _existing(folder: Path) -> Path:
    """The folder, or else the nearest above it that exists."""
    return next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
