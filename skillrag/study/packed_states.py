"""The shipped study's hidden states: a byte a number, in a file beside the study."""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from skillrag.loop.states import unit_scale
from skillrag.storage.faults import Stored
from skillrag.storage.traces import states_of
from skillrag.trace import States, Trace

FORMAT = 1
_LEVELS = 255


def states_path(study_path: Path) -> Path:
    return study_path.with_suffix(".states")


def pack_states(runs: Iterable[tuple[str, Trace]], path: Path) -> None:
    """Each dimension has a range of its own, because a few are far larger than the rest."""
    found = [(trace.id, run, *each) for run, trace in runs for each in states_of(trace).items()]
    # Only a state's direction is ever read, and runs that begin alike share their first states.
    scaled = unit_scale(np.stack([states for *_, states in found]))
    distinct, rows = np.unique(scaled, axis=0, return_inverse=True)
    low = distinct.min(0)
    step = np.maximum(distinct.max(0) - low, 1e-9) / _LEVELS
    arrays = {"codes": np.round((distinct - low) / step).astype(np.uint8), "low": low, "step": step}
    keys = [[*key, row] for (*key, _), row in zip(found, rows.tolist(), strict=True)]
    path.write_bytes(save(arrays, {"format": str(FORMAT), "rows": json.dumps(keys)}))


class PackedStates:
    def __init__(self, path: Path) -> None:
        self._stored = Stored("The file of hidden states", path, "install Skill-RAG again")

    def of(self, question_id: str, run: str) -> dict[int, States]:
        """As `states_of` gave them."""
        rows, arrays = self._read
        return {
            index: arrays["low"] + arrays["step"] * arrays["codes"][row]
            for index, row in rows.get((question_id, run), {}).items()
        }

    @cached_property
    def _read(self) -> tuple[dict[tuple[str, str], dict[int, int]], dict[str, Any]]:
        rows: dict[tuple[str, str], dict[int, int]] = {}
        with self._stored.parsing("its arrays"), safe_open(self._stored.path, "numpy") as file:
            self._stored.check_format(json.loads(file.metadata()["format"]), FORMAT)
            for question_id, run, index, row in json.loads(file.metadata()["rows"]):
                rows.setdefault((question_id, run), {})[index] = row
            return rows, {name: file.get_tensor(name) for name in ("codes", "low", "step")}
