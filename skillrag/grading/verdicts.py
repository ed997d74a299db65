"""An attempt, or a whole run, against what is known about its question. A mark always wins."""

from functools import lru_cache
from statistics import fmean

import regex

from skillrag.grading.judgement import NO_ANSWER, NO_REFERENCE, Judgement
from skillrag.grading.matching import match
from skillrag.grading.refusals import REFUSAL, is_refusal
from skillrag.grading.tokens import plain
from skillrag.trace import LOGGED, Question, Trace

JUDGE = 2
"""Raise it when a verdict could change, so that results made from verdicts are made again."""

_ORNAMENT = regex.compile(r"""^[\s"'`]*(?:(?:a|an|the) (?=\w))?|[\s"'`.,!?。]+$""")
_SECOND_QUESTION = regex.compile(
    r"(?i) and (?:\w+ )?(?:who|whom|whose|what|which|when|where|why|how)\b"
)


@lru_cache(maxsize=100_000)
def judgement(answer: str, question: Question) -> Judgement:
    key = answer_key(answer)
    if key in map(answer_key, question.wrong_answers):
        return Judgement.certain(False, "This answer was marked wrong.", "mark")
    if key and key in map(answer_key, question.answers):
        return Judgement.certain(True, "It is the same as a known answer.")
    if is_refusal(answer):
        return refusal_judgement(question)
    if question.answers:
        return _against_references(answer, question)
    if question.unanswerable:
        return Judgement.certain(False, "It answers a question that has no answer.")
    return NO_REFERENCE


def _against_references(answer: str, question: Question) -> Judgement:
    """A question that asks two things needs both halves of a reference written as `one; two`."""
    is_double = _SECOND_QUESTION.search(question.question)
    halved = [it for it in question.answers if is_double and it.count("; ") == 1]
    whole = tuple(it for it in question.answers if it not in halved)
    options = [match(answer, whole, question.question)] if whole else []
    for reference in halved:
        halves = (match(answer, (half,), question.question) for half in reference.split("; "))
        options.append(min(halves, key=_favour))
    return max(options, key=_favour)


def _favour(found: Judgement) -> tuple[int, float]:
    return (False, None, True).index(found.right), found.score or 0.0


def refusal_judgement(question: Question) -> Judgement:
    """Was it right to decline this question?"""
    if answer_key(REFUSAL) in map(answer_key, question.wrong_answers):
        return Judgement.certain(False, "Declining was marked wrong.", "mark")
    # A reference may itself say that the documents do not tell.
    if question.unanswerable or any(map(is_refusal, question.answers)):
        return Judgement.certain(True, "It declines a question that has no answer.")
    if question.answers:
        return Judgement.certain(False, "It declines a question that has an answer.")
    return NO_REFERENCE


def run_judgement(trace: Trace, question: Question) -> Judgement:
    """A run that declined is judged as declining, whatever its untrusted guess was."""
    if is_unanswered(trace):
        return NO_ANSWER
    found = judgement(final_answer(trace), question)
    # Version 0.1.0 stored "this run is wrong" as a mark on its guess.
    if found == NO_REFERENCE and judge(trace.answer, question) is False:
        return Judgement.certain(False, "It declines, and its guess was marked wrong.", "mark")
    return found


def is_unanswered(trace: Trace) -> bool:
    """It comes from a log that has the passages and no answer."""
    return trace.method == LOGGED and not trace.fork and not trace.answer


def final_answer(trace: Trace) -> str:
    """What the run told its user, and so what a mark on the run is about."""
    return trace.answer if trace.outcome == "answered" else REFUSAL


def declined(trace: Trace) -> bool:
    """The run gave no answer, or its answer is a refusal in words."""
    return is_refusal(final_answer(trace))


def judge(answer: str, question: Question) -> bool | None:
    """Right, wrong, or None where the judge cannot tell or there is no reference."""
    return judgement(answer, question).right


def is_right_answer(answer: str, question: Question) -> bool | None:
    """The verdict on one attempt. Even a right refusal is no answer to pass, and no fix."""
    return judge(answer, question) and not is_refusal(answer)


def ended_right(trace: Trace, question: Question) -> bool | None:
    """None where nobody knows."""
    return run_judgement(trace, question).right


def rightly_declined(trace: Trace, question: Question) -> bool:
    return declined(trace) and ended_right(trace, question) is True


@lru_cache(maxsize=100_000)
def answer_key(answer: str) -> str:
    """What two spellings of one answer share. Signs stay, since 1.5 is not 15, nor != ==."""
    text = " ".join(plain(answer).split())
    # -r and -R are different flags.
    text = regex.sub(r"(?<!\S)-\w\b(*SKIP)(*FAIL)|\p{Lu}+", lambda it: it[0].casefold(), text)
    return str(_ORNAMENT.sub("", text) or text)


def support_found(trace: Trace, question: Question) -> float:
    """The share of the known support that reached some attempt's prompt."""
    seen = {passage.id for round_ in trace.rounds for passage in round_.passages}
    return fmean(not seen.isdisjoint(any_of) for any_of in question.support_groups)
