"""An answer, or a passage, against references."""

from collections.abc import Sequence

from skillrag.corpus.terms import terms
from skillrag.grading.judgement import Judgement


def match(answer: str, references: Sequence[str], question: str = "") -> Judgement:
    if any(states(answer, reference, question) for reference in references):
        return Judgement.certain(True, "It holds the reference.")
    return Judgement.certain(False, "It does not hold the reference.")


def states(passage: str, reference: str, question: str = "") -> bool:
    """Whether the passage says what the reference says."""
    wanted = set(terms(reference))
    return bool(wanted) and wanted <= set(terms(passage))
