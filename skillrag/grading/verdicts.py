"""An attempt against what is known about its question."""

from skillrag.grading.scoring import normalise, score
from skillrag.trace import Question, Trace


def judge(answer: str, question: Question) -> bool | None:
    """Right, wrong, or None where nobody knows. A mark wins over the automatic score (ACC)."""
    if answer_key(answer) in map(answer_key, question.wrong_answers):
        return False
    if not question.gradable:
        return None
    # ACC alone would fail a known answer such as "A", which normalises to nothing.
    same = answer_key(answer) in map(answer_key, question.answers)
    return same or bool(score(answer, question.answers).acc)


def is_right(answer: str, question: Question) -> bool:
    """Known to be right. Every answer to an unanswerable question is wrong."""
    return judge(answer, question) is True


def answer_key(answer: str) -> str:
    """What two spellings of one answer share."""
    return normalise(answer) or answer.strip().lower()


def support_found(trace: Trace, question: Question) -> float:
    """The share of the known support that reached some attempt's prompt."""
    seen = {passage.id for round_ in trace.rounds for passage in round_.passages}
    return len(seen.intersection(question.support)) / len(set(question.support))


def ended_right(trace: Trace, question: Question) -> bool | None:
    """None where nobody knows."""
    return rightly_declined(trace, question) or judge(trace.answer, question)


def rightly_declined(trace: Trace, question: Question) -> bool:
    """To decline an unanswerable question is right, whatever the guess."""
    return question.unanswerable and trace.outcome != "answered"
