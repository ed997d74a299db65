"""The probability that passages answer a question, from the observer's reply and its states."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from skillrag.loop.states import unit_scale
from skillrag.storage.home import ASSETS
from skillrag.study.logs.backing import Logistic, log_odds
from skillrag.trace import Fingerprint, States

SHIPPED = ASSETS / "logs" / "probe.json"
"""Written by `python -m scripts.measure_observer probe`."""


@dataclass(frozen=True)
class SufficiencyProbe:
    fingerprint: Fingerprint
    layer: int
    """An index into the model's probed layers."""
    weights: Logistic
    """Over the log-odds of Yes, and then that layer's state at unit scale."""

    def of(self, yes: float, states: States) -> float:
        return self.weights.of(log_odds(yes), *unit_scale(states[self.layer]).tolist())


def shipped_probe(running: Fingerprint) -> SufficiencyProbe | None:
    """None for another observer, whose states it cannot read."""
    probe = TypeAdapter(SufficiencyProbe).validate_json(SHIPPED.read_bytes())
    return None if probe.fingerprint.mismatch(running) else probe
