"""What this machine can run, and what to do where something stands in the way."""

import os
import platform
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from huggingface_hub import constants

from skillrag.errors import SkillRagError
from skillrag.home import home
from skillrag.model import download
from skillrag.model.choice import GEMMA_LARGE, GEMMA_SMALL, SMOLLM, Choice, Hardware, choices

# In GB. A download is in 16 bits whatever the precision that the model then runs in.
_DOWNLOADS = {GEMMA_LARGE: 18.5, GEMMA_SMALL: 5.3, SMOLLM: 3.5}
_INT8_WEIGHTS = 1.8
_ROOM_TO_WORK = 0.5
_MEMORY = {"int8": 8.0, "full": 12.0}


@dataclass(frozen=True)
class Finding:
    about: str
    found: str
    fix: str | None = None
    """What to do. Only a problem has one."""


def examine(hardware: Hardware, name: str | None, precision: str | None) -> Iterator[Finding]:
    """Loads and downloads nothing. It asks the Hub only whether the models may be downloaded."""
    options = choices(hardware, name, precision)
    asked = dict.fromkeys([*(option.name for option in options), GEMMA_SMALL])
    obstacles = {model: _obstacle(model) for model in asked}
    chosen = next((option for option in options if not obstacles[option.name]), options[-1])
    yield Finding("Hardware", _described(hardware))
    yield Finding(
        "Model", f"{chosen.name} in {chosen.precision}. {chosen.reason}", obstacles[chosen.name]
    )
    yield _gemma(obstacles, needed=options[0].name in (GEMMA_LARGE, GEMMA_SMALL))
    yield _memory(chosen)
    missing = 0.0 if download.is_here(chosen.name) else _DOWNLOADS.get(chosen.name, 0.0)
    yield _disk("Disk for models", Path(constants.HF_HUB_CACHE), missing, "HF_HOME")
    converted = chosen.precision != "int8" or any((home() / "weights").glob("*.safetensors"))
    needed = _ROOM_TO_WORK + (0.0 if converted else _INT8_WEIGHTS)
    yield _disk("Disk for your data", home(), needed, "SKILLRAG_HOME")


def _obstacle(name: str) -> str | None:
    try:
        download.check_access(name)
    except SkillRagError as error:
        return str(error)
    return None


def _described(hardware: Hardware) -> str:
    gpu = {"cuda": f"a CUDA GPU with {hardware.gpu_free_gb:.0f} GB free", "mps": "an Apple GPU"}
    kernel = "with" if hardware.int8 else "without"
    return (
        f"{os.cpu_count()} {platform.machine()} cores {kernel} the int8 kernel, "
        f"and {gpu.get(hardware.device, 'no GPU')}."
    )


def _gemma(obstacles: dict[str, str | None], needed: bool) -> Finding:
    obstacle = obstacles.get(GEMMA_LARGE) or obstacles[GEMMA_SMALL]
    if not obstacle:
        return Finding("Gemma2", "It is downloaded, or may be.")
    if needed:
        return Finding("Gemma2", "It is the choice here, but cannot be had.", obstacle)
    return Finding("Gemma2", f"Not needed here. {obstacle}")


def _memory(chosen: Choice) -> Finding:
    free = psutil.virtual_memory().available / 1e9
    known = chosen.name == SMOLLM and chosen.device != "cuda"
    needed = _MEMORY.get(chosen.precision, 0.0) if known else 0.0
    fix = (
        f"The model needs about {needed:.0f} GB: close other programs, or pass "
        "--model HuggingFaceTB/SmolLM2-360M-Instruct."
    )
    return Finding("Memory", f"{free:.1f} GB free.", fix if free < needed else None)


def _disk(about: str, folder: Path, needed: float, variable: str) -> Finding:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free / 1e9
    found, elsewhere = f"{free:.1f} GB free at {folder}.", f"set {variable} to another folder"
    if needed and not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Finding(about, found, f"{existing} is not a folder you can write to: {elsewhere}.")
    fix = f"It needs {needed:.1f} GB: free some space, or {elsewhere}."
    return Finding(about, found, fix if free < needed else None)
