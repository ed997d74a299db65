"""A trace as it is exported: with its reference, its verdict, its cause and the user's marks."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from skillrag.corpus.collection import Collection
from skillrag.diagnosis.causes import cause_of
from skillrag.grading.verdicts import run_judgement
from skillrag.study.marks import Mark, marked_questions_of, marks_of
from skillrag.study.store import Study, collection_of, methods_of
from skillrag.trace import Question, Trace


def exported(
    trace: Trace, question: Question, collection: Collection | None, marks: Iterable[Mark]
) -> dict[str, Any]:
    """`question` has the marks laid over it. Pass a collection only as the trace saw it."""
    judgement, cause = run_judgement(trace, question), cause_of(trace, question, collection)
    return trace.to_dict() | {
        "reference": list(question.answers),
        "unanswerable": question.unanswerable,
        "support": list(question.support),
        "right": judgement.right,
        "verdict": asdict(judgement),
        "cause": cause and cause.name,
        "cause_evidence": cause and cause.evidence,
        "cause_is_guess": cause and cause.provisional,
        "marks": [{"kind": it.kind, "value": it.value, "verdict": it.verdict} for it in marks],
    }


def exported_study(study: Study) -> Iterator[dict[str, Any]]:
    """Every method's traces, in the questions' order."""
    # In this order, since a running study may gain questions meanwhile.
    finished, methods = study.finished(), methods_of(study)
    questions = {question.id: question for question in marked_questions_of(study)}
    collection, name = collection_of(study), study.setup.collection
    for id_, run in finished:
        if run in methods:
            question = questions[id_]
            marks = marks_of(name, question.question)
            yield exported(study.trace(id_, run), question, collection, marks)
