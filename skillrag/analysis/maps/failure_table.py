"""One row for each failure state of a study, with all that is known about its question."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillrag.analysis.fixability import NOT_KNOWN, fixability, fixer, study_fixes
from skillrag.analysis.maps.failure_map import FailureState
from skillrag.diagnosis.causes import cause_of
from skillrag.grading.verdicts import declined, final_answer, run_judgement
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study, collection_of
from skillrag.trace import Question, Trace

NO_ROUNDS_LEFT, NOT_ROUTED = "no rounds left", "not routed"
RIGHT, WRONG, CANNOT_TELL = "right", "wrong", "cannot tell"
DECLINED, WRONGLY_DECLINED = "rightly declined", "wrongly declined"
NOT_WRONG, NO_SOURCE = "not wrong", "not given"


@dataclass(frozen=True)
class Row:
    id: str
    question: str
    round: int
    """Counted from 1, as in the timeline."""
    attempt: str
    confidence: float
    routed_skill: str
    outcome: str
    final_answer: str
    known_answers: str
    result: str
    fixed_by: str
    fixable: str
    cause: str
    data_set: str


def failure_rows(study: Study, failures: Sequence[FailureState]) -> list[Row]:
    questions = {question.id: question for question in marked_questions_of(study)}
    fixes, collection = study_fixes(study), collection_of(study)
    traces = {failure.trace.id: failure.trace for failure in failures}
    causes = {id_: cause_of(trace, questions[id_], collection) for id_, trace in traces.items()}

    def row(failure: FailureState) -> Row:
        trace, round_ = failure.trace, failure.round
        question, cause = questions[trace.id], causes[trace.id]
        result = _result(trace, question)
        return Row(
            id=trace.id,
            question=trace.question,
            round=failure.index + 1,
            attempt=round_.answer,
            confidence=round(round_.confidence, 4),
            routed_skill=round_.routed or why_unrouted(trace),
            outcome=trace.outcome,
            final_answer=final_answer(trace),
            known_answers=" | ".join(question.answers),
            result=result,
            fixed_by=fixer(fixes.get(trace.id)),
            fixable=fixability(fixes.get(trace.id)),
            cause=cause.name if cause else NOT_WRONG if result in (RIGHT, DECLINED) else NOT_KNOWN,
            data_set=question.source or NO_SOURCE,
        )

    return [row(failure) for failure in failures]


def why_unrouted(trace: Trace) -> str:
    """Stands in for the skill of a failure that was routed to none."""
    return NO_ROUNDS_LEFT if trace.method == "skill" else NOT_ROUTED


def _result(trace: Trace, question: Question) -> str:
    verdict = run_judgement(trace, question)
    if verdict.right is None:
        return CANNOT_TELL if verdict.cannot_tell else NOT_KNOWN
    if declined(trace):
        return DECLINED if verdict.right else WRONGLY_DECLINED
    return RIGHT if verdict.right else WRONG
