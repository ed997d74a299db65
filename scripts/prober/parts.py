"""A part of a calibration's examples as a file: states, labels and scores, and no text."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from scripts.rounding import restored, rounded
from skillrag.calibration.attempts import Attempt, Stage
from skillrag.calibration.examples import Examples, TriedFailure
from skillrag.calibration.routing_labels import LabelledFailure
from skillrag.model.requests import Reply
from skillrag.storage.home import replacing
from skillrag.trace import Cost, EvidenceState, Question


@dataclass(frozen=True)
class _Attempt:
    stage: Stage
    right: bool
    logprobs: tuple[float, ...]
    check_scores: tuple[float, ...] | None
    evidence: EvidenceState | None
    word_overlap: float


@dataclass(frozen=True)
class _Failure:
    attempt: int
    signals: dict[str, float]
    prompt_choice: str
    searching: LabelledFailure
    rereading: LabelledFailure


_ROWS = TypeAdapter(dict[str, tuple[list[_Attempt], _Failure | None]])


def write_part(examples: Mapping[str, Examples], path: Path) -> None:
    attempts = [attempt for each in examples.values() for attempt in each.attempts]
    rows = {
        name: (list(map(_attempt_row, each.attempts)), _failure_row(each))
        for name, each in examples.items()
    }
    arrays = {
        "rows": np.frombuffer(_ROWS.dump_json(rows), np.uint8),
        **rounded("attempt", [it.reply.states for it in attempts]),
        **rounded("check", [it.checked.states for it in attempts if it.checked]),
    }
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read_part(path: Path, questions: Mapping[str, Question]) -> dict[str, Examples]:
    """Of the part's runs, those that `questions` names."""
    with np.load(path) as file:
        rows = _ROWS.validate_json(file["rows"].tobytes())
        written, checked = (iter(restored(kind, file)) for kind in ("attempt", "check"))
    found = {}
    for name, (attempts, failure) in rows.items():
        examples = Examples(questions.get(name, Question(name, "")))
        text = examples.question.question
        for it in attempts:
            reply = Reply("", (), it.logprobs, next(written), (), Cost())
            scores = it.check_scores
            check = Reply("", (), (), next(checked), scores, Cost()) if scores else None
            examples.attempts.append(
                Attempt(text, it.stage, it.right, reply, check, it.evidence, it.word_overlap)
            )
        if failure:
            examples.failure = TriedFailure(
                examples.attempts[failure.attempt],
                failure.signals,
                failure.prompt_choice,
                replace(failure.searching, question=text),
                replace(failure.rereading, question=text),
            )
        if name in questions:
            found[name] = examples
    return found


def _attempt_row(it: Attempt) -> _Attempt:
    scores = it.checked.option_scores if it.checked else None
    logprobs = tuple(round(each, 4) for each in it.reply.logprobs)
    return _Attempt(it.stage, it.right, logprobs, scores, it.evidence, it.word_overlap)


def _failure_row(examples: Examples) -> _Failure | None:
    if not (it := examples.failure):
        return None
    labels = [replace(each, question="") for each in (it.searching, it.rereading)]
    return _Failure(examples.attempts.index(it.attempt), it.signals, it.prompt_choice, *labels)
