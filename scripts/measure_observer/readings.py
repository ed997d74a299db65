"""What the observer made of each case. These are committed, and hold none of the cases' text."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from scripts.measure_observer.cases import Case
from skillrag.loop.events import Finished
from skillrag.loop.program import Program, with_replies
from skillrag.model.requests import LanguageModel
from skillrag.study.batch import run_batch
from skillrag.study.logs.backing import Signs
from skillrag.study.logs.importing import logged_trace
from skillrag.study.logs.observer import Reading
from skillrag.study.logs.overlap import Overlap
from skillrag.study.logs.passage_ids import PassageIds
from skillrag.study.logs.sufficiency import SufficiencyProbe
from skillrag.tasks import Progress, Report
from skillrag.trace import Question, Round

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Result:
    task: str
    id: str
    group: int
    label: bool
    signs: Signs | None
    """None unless there was an answer to check against passages."""
    score: float | None = None
    overlap: float | None = None
    tokens: int | None = None
    seconds: float | None = None
    yes: float | None = None
    """For `answerable`, the observer's own Yes against No, without the probe."""


def stored(split: str) -> list[Result]:
    path = FOLDER / f"{split}.jsonl"
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return list(map(TypeAdapter(Result).validate_json, lines))


def store(split: str, result: Result) -> None:
    with (FOLDER / f"{split}.jsonl").open("a", encoding="utf-8") as file:
        print(json.dumps(asdict(result)), file=file)


def observed(
    model: LanguageModel, probe: SufficiencyProbe | None, cases: Sequence[Case], report: Report
) -> Iterator[tuple[Result, Round]]:
    """Each as soon as it is read."""
    results: list[tuple[Result, Round]] = []

    def read(case: Case) -> Program[None]:
        trace = logged_trace(case.answer, PassageIds(None))
        reading = Reading(trace, model.clip, probe)
        round_, replies = yield from with_replies(reading.run())
        words = Overlap(trace.question, round_.passages)
        assert round_.evidence is not None
        if case.task == "answerable":
            score, overlap = round_.evidence.enough, words.of_question
        elif round_.backed is None:
            # People rated a blank answer unfaithful, so both give it the lowest score.
            score, overlap = 0.0, 0.0
        else:
            score, overlap = round_.backed, words.of_answer(round_.answer)
        tokens = sum(it.cost.read_tokens + it.cost.written_tokens for it in replies)
        seconds = round(sum(it.cost.seconds for it in replies), 1)
        about = case.task, case.answer.id, case.group, case.label
        yes = replies[0].option_scores[0] if case.task == "answerable" else None
        result = Result(*about, reading.signs, score, overlap, tokens, seconds, yes)
        results.append((result, round_))
        yield Finished(trace)

    def show(ended: int) -> None:
        report(Progress("Observing", ended, len(cases), "answer"))

    programs = [(Question(str(at), ""), read(case)) for at, case in enumerate(cases)]
    for _, event in run_batch(model, programs, lambda: False, show):
        if isinstance(event, Exception):
            raise event
        while results:
            yield results.pop(0)
