"""Hidden states rounded so that a file of them is small enough to commit."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillrag.loop.states import Floats, unit_scale

# Rounding adds 0.5% to a dimension's variance, and leaves about four bits a number to compress.
_STEPS_PER_DEVIATION = 4


def rounded(kind: str, states: Sequence[Floats]) -> dict[str, np.ndarray]:
    """Arrays for an `.npz` file, under names that begin with `kind`."""
    if not states:
        return {}
    # Only a state's direction is ever read.
    scaled = unit_scale(np.stack(states))
    low = scaled.min(0)
    step = np.maximum(scaled.std(0) / _STEPS_PER_DEVIATION, np.ptp(scaled, axis=0) / 255) + 1e-9
    codes = np.round((scaled - low) / step).astype(np.uint8)
    return {kind: codes, f"{kind} low": low, f"{kind} step": step}


def restored(kind: str, file: Mapping[str, np.ndarray]) -> list[Floats]:
    return list(file[f"{kind} low"] + file[f"{kind} step"] * file[kind]) if kind in file else []
