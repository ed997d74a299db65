"""What to change. Each piece is measured on the study's own questions, with no language model."""

from collections.abc import Callable

from skillrag.diagnosis.advice import answering, logged, retrieving
from skillrag.diagnosis.advice.finding import Advice
from skillrag.diagnosis.breakdown import Breakdown
from skillrag.tasks import Report, silent
from skillrag.trace import LOGGED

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
    measure = logged.advice_on if found.run == LOGGED else _advice_on_loop
    advice = measure(found, encoders, report, warn)
    return sorted(advice, key=lambda each: (not each.worthwhile, not each.tried, -each.net))


def encoders_could_help(found: Breakdown) -> bool:
    missed = logged.missed if found.run == LOGGED else retrieving.missed
    return bool(found.collection and missed(found))


def _advice_on_loop(
    found: Breakdown, encoders: bool, report: Report, warn: Callable[[str], None]
) -> list[Advice]:
    return [
        *retrieving.add_documents(found),
        *retrieving.larger_k(found),
        *retrieving.other_retrievers(found, encoders, report, warn),
        *retrieving.longer_passages(found),
        *retrieving.more_room(found),
        *answering.other_thresholds(found),
        *answering.other_runs(found),
        *answering.stronger_model(found),
    ]
