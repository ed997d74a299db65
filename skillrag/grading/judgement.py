"""What the judge says of one answer."""

from dataclasses import dataclass
from typing import Literal

Basis = Literal["mark", "rule", "model", "cannot tell", "no reference"]


@dataclass(frozen=True)
class Judgement:
    right: bool | None
    """None where the judge cannot tell, or there is no reference: `basis` says which."""
    score: float | None
    """How likely a person is to accept it: 0 or 1 by a rule or a mark, None with no reference."""
    reason: str
    basis: Basis = "rule"

    @classmethod
    def certain(cls, right: bool, reason: str, basis: Basis = "rule") -> "Judgement":
        return cls(right, float(right), reason, basis)

    @property
    def cannot_tell(self) -> bool:
        """There is a reference, and a person has to compare the answer with it."""
        return self.basis == "cannot tell"


NO_REFERENCE = Judgement(None, None, "The question has no reference answer.", "no reference")
NO_ANSWER = Judgement(None, None, "The log has no answer to this question.", "no reference")
