"""A study's results as JSON-ready data. It needs no model, and works while the study runs."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from skillrag import intervals
from skillrag.atlas.failure_map import middle_layer
from skillrag.atlas.separability import Sample, separability
from skillrag.loop.skills import SKILLS
from skillrag.settings import METHODS
from skillrag.study import metrics
from skillrag.study.grading import is_right
from skillrag.study.store import Study
from skillrag.study.tries import TRIES
from skillrag.trace import Estimate, Question, Round, Trace


@dataclass(frozen=True)
class _Judged:
    question: str
    right: bool
    confidence: float
    logprob: float


def study_report(study: Study) -> dict[str, Any]:
    setup, finished = study.note("setup") or {}, study.finished()
    questions = {question.id: question for question in study.questions()}
    measures: dict[str, dict[str, metrics.Measures]] = {}
    judged: dict[str, dict[object, _Judged]] = defaultdict(dict)
    routed: list[Sample] = []
    chosen: Counter[str | None] = Counter()
    for method in METHODS:
        for trace in study.traces(method, states=method == "skill"):
            question = questions[trace.id]
            measures.setdefault(method, {})[trace.id] = metrics.measure(trace, question)
            _collect_attempts(trace, question, judged)
            if method == "skill":
                chosen.update(round_.routed for round_ in trace.rounds)
                routed += [
                    _sample(question, trace, round_, round_.routed)
                    for round_ in (trace.rounds[index] for index in trace.failures)
                    if round_.routed
                ]
    fixable = asdict(separability(_fixable(study, questions, set(finished))))
    if not any(run in TRIES for _, run in finished):
        fixable["note"] = "Needs every skill tried at the first failure: run with --try-skills."
    return {
        "study": study.name,
        "model": setup.get("model"),
        "setup": setup,
        "questions": len({question_id for question_id, _ in finished}),
        "planned": len(questions),
        "errors": study.errors(),
        "methods": {name: _flat(metrics.summarise(rows)) for name, rows in measures.items()},
        "differences": {pair: _flat(rows) for pair, rows in metrics.differences(measures).items()},
        "gate": {
            stage: _gate(list(judged[stage].values()))
            for stage in ("before", "after", "after_skills")
        },
        "skills": {name: chosen[name] for name in SKILLS},
        "separability": {"skill": asdict(separability(routed)), "fixable": fixable},
    }


def _flat(estimates: dict[str, Estimate | None]) -> dict[str, Any]:
    """Plain numbers under their names, and the same with intervals under `intervals`."""
    values = {name: estimate.value if estimate else None for name, estimate in estimates.items()}
    return values | {"intervals": {name: asdict(it) for name, it in estimates.items() if it}}


def _collect_attempts(
    trace: Trace, question: Question, judged: dict[str, dict[object, _Judged]]
) -> None:
    """Methods share their first rounds, so each of those counts once per question."""
    if not question.gradable or trace.method == "wide":
        return
    first = next((round_ for round_ in trace.rounds if not round_.closed_book), None)
    for round_ in trace.rounds:
        stage = "before" if round_.closed_book else "after" if round_ is first else "after_skills"
        if stage != "after_skills" or round_.skill:
            right = is_right(round_.answer, question)
            attempt = _Judged(question.id, right, round_.confidence, round_.logprob)
            judged[stage][question.id, round_.skill] = attempt


def _gate(attempts: list[_Judged]) -> dict[str, Any]:
    right, questions = [each.right for each in attempts], [each.question for each in attempts]
    return _flat(
        {
            "auroc": intervals.auroc(right, [each.confidence for each in attempts], questions),
            "logprob_auroc": intervals.auroc(right, [each.logprob for each in attempts], questions),
        }
    )


def _fixable(
    study: Study, questions: dict[str, Question], finished: set[tuple[str, str]]
) -> list[Sample]:
    """First failures with a wrong answer, by whether any forced try then gave a right one."""
    samples = []
    for question in questions.values():
        if question.gradable and all((question.id, run) in finished for run in TRIES):
            tries = [study.trace(question.id, run, states=True) for run in TRIES]
            failure = next((round_ for round_ in tries[0].rounds if round_.routed), None)
            if failure and not is_right(failure.answer, question):
                fixed = any(is_right(each.rounds[-1].answer, question) for each in tries)
                label = "fixable" if fixed else "irreducible"
                samples.append(_sample(question, tries[0], failure, label))
    return samples


def _sample(question: Question, trace: Trace, round_: Round, label: str) -> Sample:
    return Sample(
        state=middle_layer(np.asarray(round_.states)),
        label=label,
        question=question.question,
        round=trace.rounds.index(round_),
        prompt_length=sum(len(message.content) for message in round_.prompt),
        source=question.source or "",
    )
