"""What every skill has."""

from collections.abc import Callable
from dataclasses import dataclass

from skillrag.loop.kit import Failure, Program
from skillrag.loop.workbench import Workbench


@dataclass(frozen=True)
class Skill:
    name: str
    cause: str
    """The failure it is for, as the `prompt` router and the user read it."""
    order: int
    """Its place in prompts and legends, which also picks its colour and marker."""
    repair: Callable[[Failure, Workbench], Program[None]] | None
    """Gathers new evidence on the workbench. None ends the run."""
