"""One row for each attempt in the atlas, with all that is known about its question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillrag.analysis.fixability import NO_SKILL, NOT_KNOWN, Fix, fixability, fixer, study_fixes
from skillrag.analysis.maps.failure_map import RecordedRound
from skillrag.diagnosis.causes import cause_of
from skillrag.grading.verdicts import declined, final_answer, run_judgement
from skillrag.loop.explaining import explain
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study, collection_of
from skillrag.trace import LOGGED, EvidenceState, Question, Trace

NO_ROUNDS_LEFT, NOT_ROUTED = "no rounds left", "not routed"
RIGHT, WRONG, CANNOT_TELL = "right", "wrong", "cannot tell"
DECLINED, WRONGLY_DECLINED = "rightly declined", "wrongly declined"
NOT_WRONG, NO_SOURCE = "not wrong", "not given"
ACCEPTED, TURNED_DOWN = "accepted", "turned down"
LOOKS_FINE, SUSPECT, NO_REPAIR = "not suspect", "suspect", "none suggested"
EVIDENCE: dict[EvidenceState | None, str] = {
    "enough": "complete",
    "partial": "partial",
    "none": "missing",
    None: NOT_KNOWN,
}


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
    gate: str
    """Whether the attempt was accepted; for a logged answer, whether it is suspect."""
    evidence: str
    """How much of the known support the passages held."""
    observed_evidence: str
    """The same as the observing model judged it, without knowing the support."""
    backed: float | None
    diagnosis: str
    fixed_here_by: str
    """The skills that fixed this very failure, with commas between. Empty if none was tried."""

    def without_text(self) -> "Row":
        """With nothing left of the question, its passages or its answers."""
        return replace(
            self, question="", attempt="", final_answer="", known_answers="", diagnosis=""
        )


def failure_rows(study: Study, failures: Sequence[RecordedRound]) -> list[Row]:
    questions = {question.id: question for question in marked_questions_of(study)}
    fixes, collection = study_fixes(study), collection_of(study)
    traces = {failure.trace.id: failure.trace for failure in failures}
    causes = {id_: cause_of(trace, questions[id_], collection) for id_, trace in traces.items()}

    def row(failure: RecordedRound) -> Row:
        trace, round_ = failure.trace, failure.round
        question, cause = questions[trace.id], causes[trace.id]
        result, logged = _result(trace, question), trace.method == LOGGED
        gates = (SUSPECT, LOOKS_FINE) if logged else (TURNED_DOWN, ACCEPTED)
        unrouted = ACCEPTED if failure.accepted and not logged else why_unrouted(trace)
        return Row(
            id=trace.id,
            question=trace.question,
            round=failure.index + 1,
            attempt=round_.answer,
            confidence=round(round_.confidence, 4),
            routed_skill=round_.routed or unrouted,
            outcome=trace.outcome,
            final_answer=final_answer(trace),
            known_answers=" | ".join(question.answers),
            result=result,
            fixed_by=fixer(fixes.get(trace.id)),
            fixable=fixability(fixes.get(trace.id)),
            cause=cause.name if cause else NOT_WRONG if result in (RIGHT, DECLINED) else NOT_KNOWN,
            data_set=question.source or NO_SOURCE,
            gate=gates[failure.accepted],
            evidence=EVIDENCE[question.evidence_in(round_.passages)],
            observed_evidence=EVIDENCE[round_.evidence.likeliest if round_.evidence else None],
            backed=None if round_.backed is None else round(round_.backed, 4),
            diagnosis=_diagnosis(failure),
            fixed_here_by=_fixed_here_by(fixes.get(trace.id), failure.index),
        )

    return [row(failure) for failure in failures]


def why_unrouted(trace: Trace) -> str:
    """Stands in for the skill of a failure that was routed to none."""
    return {"skill": NO_ROUNDS_LEFT, LOGGED: NO_REPAIR}.get(trace.method, NOT_ROUTED)


def _diagnosis(failure: RecordedRound) -> str:
    trace, routing = failure.trace, failure.round.routing
    if trace.method == LOGGED:
        return trace.reason
    # In older recordings the trained router's diagnosis is a list of figures.
    if routing and routing.router != "trained":
        return routing.diagnosis
    return "" if failure.accepted else explain(trace.question, failure.round)


def _fixed_here_by(fix: Fix | None, index: int) -> str:
    if fix is None or fix.was_right or fix.round != index:
        return ""
    return ", ".join(fix.skills) or NO_SKILL


def _result(trace: Trace, question: Question) -> str:
    verdict = run_judgement(trace, question)
    if verdict.right is None:
        return CANNOT_TELL if verdict.cannot_tell else NOT_KNOWN
    if declined(trace):
        return DECLINED if verdict.right else WRONGLY_DECLINED
    return RIGHT if verdict.right else WRONG
