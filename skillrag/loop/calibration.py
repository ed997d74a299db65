"""A model's trained prober and router, with their held-out figures, as stored."""

import hashlib
import json
import time
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter
from safetensors import safe_open
from safetensors.numpy import save

from skillrag.errors import SkillRagError
from skillrag.loop.check import EvidenceProbes
from skillrag.loop.gates import Head, LayerProbes
from skillrag.loop.routers import RoutingResults, TrainedRouter
from skillrag.storage.faults import Damaged, Stored
from skillrag.storage.home import ASSETS, home, replacing
from skillrag.storage.identity import identifying
from skillrag.trace import Estimate, Fingerprint, ModelInfo

FORMAT = 2
"""Version 2 may hold evidence probes, and the router that reads them."""
SHIPPED = ASSETS / "calibrations"
_EVIDENCE = "evidence."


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
    diagnosis_router: TrainedRouter | None = None
    evidence_auroc: dict[str, Estimate | None] | None = None
    """For "all support is present" on held-out real retrievals, by what was read."""


@dataclass(frozen=True)
class Calibration:
    card: CalibrationCard
    probes: LayerProbes
    evidence_probes: EvidenceProbes | None = None


_CARD = TypeAdapter(CalibrationCard)
# Studies name their calibration by a digest of the card, spelt out with these names and fields.
_SPELLING: dict[type, tuple[str, str]] = {
    CalibrationCard: (
        "CalibrationCard",
        "fingerprint trained_on heads auroc trained_router router routing",
    ),
    Fingerprint: ("Fingerprint", "model answer_prompt"),
    ModelInfo: ("ModelInfo", "name revision precision layers variant"),
    Head: ("Head", "weights bias threshold_before threshold_after"),
    Estimate: ("Estimate", "value low high n"),
    TrainedRouter: ("TrainedRouter", "skills signals mean scale weights bias"),
    RoutingResults: ("RoutingResults", "fixed regret exits"),
}


def card_digest(card: CalibrationCard) -> str:
    return hashlib.sha256(_spelt(card).encode()).hexdigest()[:12]


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_spelt(it)}" for key, it in value.items()) + "}"
    if not is_dataclass(value):
        return repr(value)
    name, released = _SPELLING[type(value)]
    parts = (f"{field}={_spelt(it)}" for field, it in identifying(value, released).items())
    return f"{name}({', '.join(parts)})"


def calibration_name(fingerprint: Fingerprint) -> str:
    return f"{fingerprint.model.revision}-{fingerprint.model.precision}-{fingerprint.answer_prompt}"


def save_calibration(calibration: Calibration, folder: Path | None = None) -> Path:
    """It replaces a sound namesake, sets a damaged one aside, and yields to a newer format."""
    name = calibration_name(calibration.card.fingerprint)
    path = (folder or home() / "calibrations") / f"{name}.safetensors"
    named = asdict(calibration.probes)
    if calibration.evidence_probes:
        named |= {_EVIDENCE + key: it for key, it in asdict(calibration.evidence_probes).items()}
    arrays = {key: np.ascontiguousarray(array, np.float32) for key, array in named.items()}
    card = _CARD.dump_json(calibration.card).decode()
    metadata = {"format": str(FORMAT), "card": card, "checksum": _checksum(card, arrays)}
    with _stored(path).accessing(), replacing(path) as scratch:
        scratch.write_bytes(save(arrays, metadata))
        try:
            if path.exists():
                load_calibration(path)
        except Damaged:
            path.rename(path.with_suffix(f".damaged-{time.time_ns()}"))
    return path


def load_calibration(path: Path) -> Calibration:
    stored = _stored(path)
    with stored.accessing(), stored.parsing("its content"):
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            stored.check_format(json.loads(metadata["format"]), FORMAT)
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if metadata.get("checksum") not in (None, _checksum(metadata["card"], arrays)):
            raise stored.damaged("it is not as it was written")
        names = [key for key in arrays if key.startswith(_EVIDENCE)]
        evidence = {key.removeprefix(_EVIDENCE): arrays.pop(key) for key in names}
        return Calibration(
            _CARD.validate_json(metadata["card"]),
            LayerProbes(**arrays),
            EvidenceProbes(**evidence) if evidence else None,
        )


def _stored(path: Path) -> Stored:
    shipped = path.parent == SHIPPED
    return Stored("The prober", path, "install Skill-RAG again" if shipped else "calibrate again")


def _checksum(card: str, arrays: Mapping[str, np.ndarray]) -> str:
    content = b"".join(arrays[key].tobytes() for key in sorted(arrays))
    return f"{zlib.crc32(card.encode() + content):08x}"


def shipped_calibrations() -> dict[str, Calibration]:
    """By model."""
    found = map(load_calibration, sorted(SHIPPED.glob("*.safetensors")))
    return {each.card.fingerprint.model.name: each for each in found}


def own_calibrations() -> tuple[list[Calibration], list[str]]:
    """Those that the user trained, and a notice for each that cannot be read."""
    found, notices = [], []
    for path in sorted((home() / "calibrations").glob("*.safetensors")):
        try:
            found.append(load_calibration(path))
        except SkillRagError as error:
            notices.append(str(error))
    return found, notices


def fitting(calibrations: Iterable[Calibration], running: Fingerprint) -> list[Calibration]:
    return [each for each in calibrations if not each.card.fingerprint.mismatch(running)]


def find_calibration(running: Fingerprint) -> tuple[Calibration | None, list[str]]:
    """The calibration for the running model, if any, and what the user should know about it."""
    found, notices = own_calibrations()
    found += shipped_calibrations().values()
    usable = fitting(found, running)
    if not usable:
        # A prober of the same name that does not fit is the one case that needs explaining.
        namesakes = [it.card.fingerprint for it in found]
        stale = [it.mismatch(running) for it in namesakes if it.model.name == running.model.name]
        why = f" The one that is stored does not fit: {stale[0]}." if stale else ""
        return None, [
            *notices,
            f"{running.model.name} has no trained gate yet, so its confidence is only a rough "
            f"guide until you calibrate it.{why}",
        ]
    precision = running.model.precision
    best = min(usable, key=lambda each: each.card.fingerprint.model.precision != precision)
    if (trained := best.card.fingerprint.model.precision) != precision:
        notices.append(f"The prober was trained in {trained}, and the model runs in {precision}.")
    return best, notices
