"""What every skill has."""

from collections.abc import Callable
from dataclasses import dataclass

from skillrag.loop.check import SURELY_ENOUGH, Reading
from skillrag.loop.program import Program
from skillrag.loop.round_builder import RoundBuilder
from skillrag.trace import Message, Round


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


def after_failure(failed: Round, task: str) -> tuple[Message, ...]:
    """A continuation of the failed round, so that its passages are not read again."""
    return (*failed.prompt, Message("assistant", failed.text), Message("user", task))


def was_misread(attempt: Round | Reading) -> bool:
    """The evidence is probably enough and the answer is in more doubt, so a search would not help.

    Never so without probes, since one Yes then stands for both.
    """
    evidence, backed = attempt.evidence, attempt.backed or 0.0
    return evidence is not None and evidence.enough >= SURELY_ENOUGH and backed < evidence.enough
