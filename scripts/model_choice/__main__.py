"""Compare models on train questions with planted evidence, one part at a time.

    python -m scripts.model_choice run MODEL DATA --limit N   # adds the missing ones of the first N
    python -m scripts.model_choice report                     # on the questions that all have run

DATA holds `<benchmark>/train.jsonl`, and each benchmark is indexed under its name.
`outcomes.jsonl` keeps a line for each model and question, with none of the benchmarks' text.
"""

import json
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import cycle, islice
from pathlib import Path

from skillrag import intervals
from skillrag.calibration.attempts import folds_of
from skillrag.calibration.evidence_probes import train_evidence_probes
from skillrag.calibration.examples import Examples, collect_planted
from skillrag.calibration.planted import planted_evidence
from skillrag.cli import tables
from skillrag.corpus.store import open_collection
from skillrag.grading.scoring import score
from skillrag.ingest.questions import read_questions
from skillrag.loop.evidence import word_overlap
from skillrag.loop.pipeline import Pipeline
from skillrag.loop.program import Program
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.study.batch import run_batch
from skillrag.tasks import Progress, progress_bar
from skillrag.trace import Estimate, Question, Round

OUTCOMES = Path(__file__).with_name("outcomes.jsonl")
# The benchmarks take turns in this order. TriviaQA's support is not exact enough to plant.
_TURNS = ("hotpotqa", "nq", "2wiki", "musique", "hotpotqa", "hotpotqa")


@dataclass(frozen=True)
class Outcome:
    model: str
    benchmark: str
    id: str
    evidence: str | None
    right: bool | None
    f1: float
    yes: float
    probe: float | None
    """For `enough`, from probes trained on the other questions of the same part."""
    logprob: float
    word_overlap: float
    written_tokens: int


def run(model: str, data: Path, limit: int) -> list[Outcome]:
    runtime = Runtime.load(model, None).for_calibration(Settings())
    done = {(it.benchmark, it.id) for it in stored() if it.model == model}
    left = {
        question: pipeline
        for question, pipeline in islice(_questions(runtime, data), limit)
        if (pipeline.collection.name, question.id) not in done
    }
    if not left:
        return []
    examples = {question: Examples(question) for question in left}
    rounds: dict[Question, Round | None] = {}

    def program(question: Question) -> Program[None]:
        rounds[question] = yield from collect_planted(left[question], examples[question])

    with progress_bar() as show:
        for _, event in run_batch(
            runtime.model,
            [(question, program(question)) for question in left],
            lambda: False,
            lambda ended: show(Progress(model, ended, len(left), "question")),
        ):
            if isinstance(event, Exception):
                raise event
    attempts = [attempt for each in examples.values() for attempt in each.attempts]
    trained = train_evidence_probes(attempts, folds_of(attempts))
    outcomes = []
    for question, pipeline in left.items():
        round_, judged = rounds[question], next(iter(examples[question].attempts), None)
        assert round_ and round_.backed is not None
        read = trained.held_out[judged] if judged and trained.probes else None
        outcomes.append(
            Outcome(
                model=model,
                benchmark=pipeline.collection.name,
                id=question.id,
                evidence=question.evidence_in(round_.passages),
                right=judged.right if judged else None,
                f1=round(score(round_.answer, question.answers).f1, 4),
                yes=round(round_.backed, 6),
                probe=round(read.evidence.enough, 4) if read else None,
                logprob=round(round_.logprob, 4),
                word_overlap=round(word_overlap(question.question, round_.passages), 4),
                written_tokens=round_.cost.written_tokens,
            )
        )
    return outcomes


def _questions(runtime: Runtime, data: Path) -> Iterator[tuple[Question, Pipeline]]:
    def plantable(name: str) -> Iterator[tuple[Question, Pipeline]]:
        # Without probes, `backed` is the check turn's own Yes.
        pipeline = replace(
            runtime.pipeline(open_collection(name), Settings()), evidence_probes=None
        )
        for question in read_questions(data / name / "train.jsonl"):
            if planted_evidence(question, pipeline):
                yield question, pipeline

    sets = {name: plantable(name) for name in _TURNS}
    return map(next, (sets[name] for name in cycle(_TURNS)))


def stored() -> list[Outcome]:
    lines = OUTCOMES.read_text().splitlines() if OUTCOMES.exists() else []
    return [Outcome(**json.loads(line)) for line in lines]


def figures(outcomes: list[Outcome]) -> dict[str, Estimate | None]:
    enough = [it for it in outcomes if it.evidence == "enough"]

    def auroc(label: Callable[[Outcome], bool | None], field: str) -> Estimate | None:
        rows = [it for it in outcomes if None not in (label(it), getattr(it, field))]
        ids = [f"{it.benchmark} {it.id}" for it in rows]
        return intervals.auroc(
            [bool(label(it)) for it in rows], [getattr(it, field) for it in rows], ids
        )

    return {
        "right, with all the support": intervals.share(
            [it.right for it in enough if it.right is not None]
        ),
        "F1 there": intervals.mean([it.f1 for it in enough]),
        **{
            f"AUROC for all support, by {field}": auroc(lambda it: it.evidence == "enough", field)
            for field in ("probe", "yes", "word_overlap")
        },
        **{
            f"AUROC for a right answer, by {field}": auroc(lambda it: it.right, field)
            for field in ("yes", "logprob")
        },
        "tokens written": intervals.mean([it.written_tokens for it in outcomes]),
    }


def report(outcomes: list[Outcome]) -> None:
    by_model: dict[str, dict[tuple[str, str], Outcome]] = {}
    for outcome in outcomes:
        by_model.setdefault(outcome.model, {})[outcome.benchmark, outcome.id] = outcome
    shared = sorted(set.intersection(*map(set, by_model.values())))
    columns = [figures([each[key] for key in shared]) for each in by_model.values()]
    rows = [
        [name, *(it and f"{it}, n = {it.n}" for it in (column[name] for column in columns))]
        for name in columns[0]
    ]
    tables.show_table([f"{len(shared)} train questions", *by_model], rows)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")
    running = commands.add_parser("run")
    running.add_argument("model")
    running.add_argument("data", type=Path)
    running.add_argument("--limit", type=int, default=300)
    commands.add_parser("report")
    arguments = parser.parse_args()
    if arguments.command == "run":
        lines = [
            json.dumps(asdict(it)) + "\n"
            for it in run(arguments.model, arguments.data, arguments.limit)
        ]
        with OUTCOMES.open("a") as file:
            file.writelines(lines)
    report(stored())


if __name__ == "__main__":
    main()
