"""What every skill has."""

from collections.abc import Callable
from dataclasses import dataclass

from skillrag.loop.program import Program
from skillrag.loop.round_builder import RoundBuilder
from skillrag.trace import Round


@dataclass(frozen=True)
class Failure:
    """A question whose latest attempt was turned down."""

    question: str
    rounds: tuple[Round, ...]

    @property
    def last(self) -> Round:
        return self.rounds[-1]


@dataclass(frozen=True)
class Skill:
    name: str
    cause: str
    """The failure it is for, as the `prompt` router and the user read it."""
    order: int
    """Its place in prompts and legends, which also picks its colour and marker."""
    repair: Callable[[Failure, RoundBuilder], Program[None]] | None
    """Gathers new evidence for the round. None ends the run."""
