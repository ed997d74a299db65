"""An attempt against what is known about its question."""

from skillrag.scoring import score
from skillrag.trace import Question, Trace


def is_right(answer: str, question: Question) -> bool:
    """By ACC. Every answer to an unanswerable question is wrong."""
    return bool(score(answer, question.answers).acc)


def support_found(trace: Trace, question: Question) -> float:
    """The share of the known support that reached some attempt's prompt."""
    seen = {passage.id for round_ in trace.rounds for passage in round_.passages}
    return len(seen.intersection(question.support)) / len(set(question.support))
