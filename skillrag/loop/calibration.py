"""A model's trained prober and router, with their held-out figures, as stored."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from skillrag.errors import SkillRagError
from skillrag.home import ASSETS, check_format, home, replacing
from skillrag.loop.gates import Head, LayerProbes
from skillrag.loop.routers import RoutingResults, TrainedRouter
from skillrag.trace import Estimate, Fingerprint

FORMAT = 1
SHIPPED = ASSETS / "calibrations"


@dataclass(frozen=True)
class CalibrationCard:
    """Everything in a calibration but the probes' weights."""

    fingerprint: Fingerprint
    trained_on: dict[str, int]
    """Questions per set."""
    heads: dict[str, Head]
    auroc: dict[str, dict[str, Estimate | None]]
    """Held out, by stage of the attempt, then by form (`full`, `states`, `logprob`)."""
    trained_router: TrainedRouter
    router: str
    """The router used unless the settings name one."""
    routing: RoutingResults | None = None


@dataclass(frozen=True)
class Calibration:
    card: CalibrationCard
    probes: LayerProbes


_CARD = TypeAdapter(CalibrationCard)


def save_calibration(calibration: Calibration) -> Path:
    fingerprint = calibration.card.fingerprint
    name = f"{fingerprint.model.revision}-{fingerprint.model.precision}-{fingerprint.answer_prompt}"
    path = home() / "calibrations" / f"{name}.safetensors"
    arrays = {
        key: np.ascontiguousarray(array, np.float32)
        for key, array in asdict(calibration.probes).items()
    }
    metadata = {"format": str(FORMAT), "card": _CARD.dump_json(calibration.card).decode()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, metadata))
    return path


def load_calibration(path: Path) -> Calibration:
    try:
        with safe_open(path, "numpy") as stored:
            metadata = stored.metadata() or {}
            check_format(json.loads(metadata.get("format", "null")), FORMAT, f"The prober {path}")
            arrays = {key: stored.get_tensor(key) for key in stored.keys()}  # noqa: SIM118
        return Calibration(_CARD.validate_json(metadata["card"]), LayerProbes(**arrays))
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise SkillRagError(f"The prober {path} is damaged: delete it and calibrate.") from error


def shipped_calibrations() -> list[Calibration]:
    return [load_calibration(path) for path in sorted(SHIPPED.glob("*.safetensors"))]


def find_calibration(running: Fingerprint) -> tuple[Calibration | None, list[str]]:
    """The calibration for the running model, if any, and what the user should know about it."""
    found, notices = [], []
    for path in sorted((home() / "calibrations").glob("*.safetensors")):
        try:
            found.append(load_calibration(path))
        except SkillRagError as error:
            notices.append(str(error))
    found += shipped_calibrations()
    usable = [each for each in found if not each.card.fingerprint.mismatch(running)]
    if not usable:
        found.sort(key=lambda each: each.card.fingerprint.model.name != running.model.name)
        why = (
            f" The nearest is no use: {found[0].card.fingerprint.mismatch(running)}."
            if found
            else ""
        )
        return None, [
            *notices,
            "This model has no prober, so attempts are gated by token probability until you "
            f"calibrate.{why}",
        ]
    precision = running.model.precision
    best = min(usable, key=lambda each: each.card.fingerprint.model.precision != precision)
    if (trained := best.card.fingerprint.model.precision) != precision:
        notices.append(f"The prober was trained in {trained}, and the model runs in {precision}.")
    return best, notices
