"""One piece of advice, and the count behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from skillrag import intervals
from skillrag.diagnosis.breakdown import Breakdown, Graded
from skillrag.diagnosis.causes import CAUSES
from skillrag.trace import Estimate


@dataclass(frozen=True)
class Advice:
    change: str
    finding: str
    """The measurement, in a sentence."""
    causes: tuple[str, ...]
    """Those of the wrong answers that it was measured on."""
    helped: tuple[str, ...]
    """Question ids."""
    share: Estimate
    """Of the wrong answers that it was measured on."""
    harmed: tuple[str, ...] = ()
    """The ids of questions that are right now, and would be put at risk."""
    tried: bool = True
    """If not, the figure is the size of the problem, and `helped` the questions that have it."""
    settings: dict[str, Any] = field(default_factory=dict, hash=False)
    """The settings to change, where that is all it takes to follow the advice."""

    def setting(self, **changes: Any) -> "Advice":
        return replace(self, settings=changes)

    @property
    def flags(self) -> str:
        """`settings` as `skillrag study` takes them."""
        return " ".join(
            ("-k" if name == "k" else f"--{name.replace('_', '-')}")
            + ("" if value is True else f" {value}")
            for name, value in self.settings.items()
        )

    @property
    def net(self) -> int:
        return len(self.helped) - len(self.harmed)

    @property
    def worthwhile(self) -> bool:
        return self.net > 0


def measured(
    change: str,
    gain: str,
    wrong: Sequence[Graded],
    helps: Callable[[Graded], object],
    loss: str = "",
    right: Sequence[Graded] = (),
    harms: Callable[[Graded], object] = bool,
) -> Advice:
    """`gain` and `loss` are clauses with `{}` where their counts go. `wrong` is not empty."""
    outcomes = [bool(helps(each)) for each in wrong]
    helped = tuple(each.question.id for each, yes in zip(wrong, outcomes, strict=True) if yes)
    harmed = tuple(each.question.id for each in right if harms(each))
    finding = gain.format(f"{len(helped)} of these {len(wrong)}")
    if right:
        finding += ", and " + loss.format(f"{len(harmed)} of the {len(right)} that went right")
    causes = {each.cause.name for each in wrong if each.cause}
    share = intervals.share(outcomes)
    assert share is not None
    ordered = tuple(name for name in CAUSES if name in causes)
    return Advice(change, f"{finding}.", ordered, helped, share, harmed)


def untried(change: str, problem: str, found: Breakdown, affected: Sequence[Graded]) -> Advice:
    """A change that no record can test, with how many wrong answers have its problem.

    Counted among those alone, it would help every one by construction.
    """
    ids = {each.question.id for each in affected}
    advice = measured(change, problem, found.judged(False), lambda each: each.question.id in ids)
    names = {each.cause.name for each in affected if each.cause}
    return replace(advice, causes=tuple(name for name in CAUSES if name in names), tried=False)
