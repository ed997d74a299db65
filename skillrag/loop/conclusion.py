"""From finished rounds to an answer, an outcome and the sentence behind it."""

from collections.abc import Sequence

from skillrag.loop.citing import cite
from skillrag.loop.pipeline import Pipeline
from skillrag.trace import Outcome, Round, Trace


def best_round(rounds: Sequence[Round]) -> Round:
    """The attempt that the gate accepted, or else the most confident one."""
    # Only the last can have ended the run: a fork may go on past an accepted attempt.
    last = rounds[-1]
    return last if last.verdict.passed else max(rounds, key=lambda round_: round_.confidence)


def conclude(
    pipeline: Pipeline, trace_id: str, question: str, method: str, rounds: tuple[Round, ...]
) -> Trace:
    best = best_round(rounds)
    outcome, reason = _outcome(rounds)
    return Trace(
        id=trace_id,
        question=question,
        method=method,
        collection=pipeline.collection.name,
        model=pipeline.fingerprint.model.name,
        answer=best.answer,
        outcome=outcome,
        reason=reason,
        citation=cite(best.answer, f"{question} {best.text}", best.passages),
        rounds=rounds,
        settings=pipeline.settings,
        fingerprint=pipeline.fingerprint,
        fork=pipeline.fork,
        writer=pipeline.writer,
    )


def _outcome(rounds: tuple[Round, ...]) -> tuple[Outcome, str]:
    last = rounds[-1]
    if last.verdict.passed and not last.routing:
        source = "from memory, with no search" if last.closed_book else "after a search"
        return "answered", f"The answer was trusted {source}."
    if last.closed_book and not last.routing:
        return "unsure", "The answer from memory was not trusted, and this method never searches."
    unmatched = "" if last.passages or last.closed_book else " No passage matched any query."
    if last.routing:
        return "abstained", f"The router chose to stop.{unmatched} {last.routing.diagnosis}"
    return "unsure", f"No answer was trusted, and no search is left.{unmatched}"
