"""What to change. Each piece is measured on the study's own questions, with no language model."""

from collections.abc import Callable

from skillrag.diagnosis.advice import answering, retrieving
from skillrag.diagnosis.advice.finding import Advice
from skillrag.diagnosis.breakdown import Breakdown
from skillrag.tasks import Report, silent

__all__ = ["Advice", "advise", "encoders_could_help"]


def advise(
    found: Breakdown,
    encoders: bool = False,
    report: Report = silent,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Advice]:
    """What was tried and helps most comes first. None of it rests on a guess.

    Retrievers that load an encoder are tried only with `encoders`. `warn` hears of any that fail.
    """
    advice = [
        *retrieving.add_documents(found),
        *retrieving.larger_k(found),
        *retrieving.other_retrievers(found, encoders, report, warn),
        *retrieving.longer_passages(found),
        *retrieving.more_room(found),
        *answering.lower_threshold(found),
        *answering.higher_threshold(found),
        *answering.other_runs(found),
        *answering.stronger_model(found),
    ]
    return sorted(advice, key=lambda each: (not each.worthwhile, not each.tried, -each.net))


def encoders_could_help(found: Breakdown) -> bool:
    return bool(found.collection and retrieving.missed(found))
