"""Run the test questions behind docs/results.md, in parts that can be committed.

    python -m scripts.benchmarks DATA [--model ID] [--minutes M] [--only PATTERN]

DATA holds `<benchmark>/test.jsonl`, and each benchmark and `requests-docs` is indexed under its
name. Each call adds files to `parts/`, which hold none of the questions' text, and prints the
figures so far. When the five benchmarks are whole, their files in the assets are replaced. The
parts know the model and its gate, so delete them if a skill, the judge or the search changes.
"""

import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scripts.benchmarks.assets import write_assets
from scripts.benchmarks.figures import figures
from scripts.benchmarks.measuring import measure_part
from scripts.benchmarks.parts import read_parts, write_part
from scripts.in_parts import parts_parser, stop_after
from scripts.question_files import first_questions
from skillrag.analysis.benchmarks import BENCHMARKS, FOLDER
from skillrag.corpus.collection import Collection
from skillrag.corpus.store import open_collection
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import card_digest
from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.running import run_study
from skillrag.tasks import progress_bar
from skillrag.trace import Question

PARTS = Path(__file__).with_name("parts")
_DOCUMENTATION = Path(__file__).parents[1] / "documentation" / "test.jsonl"
_QUESTIONS = 80
_BENCHMARK_QUESTIONS = 106
"""Enough for a thousand points on their map."""
_QUESTIONS_A_PART = 20
_BEST_RETRIEVERS = {
    "2wiki": Settings(retriever="links"),
    "hotpotqa": Settings(retriever="hybrid", rerank=True),
    "nq": Settings(retriever="hybrid", rerank=True),
}


@dataclass(frozen=True)
class Experiment:
    name: str
    """A benchmark's own name stands for every method, every skill tried, and the states kept."""
    questions: Sequence[Question]
    collection: Collection
    settings: Settings = field(default_factory=Settings)


def experiments(data: Path) -> list[Experiment]:
    def experiment(name: str, path: Path, documents: str, settings: Settings) -> Experiment:
        collection = open_collection(documents)
        count = _BENCHMARK_QUESTIONS if name in BENCHMARKS else _QUESTIONS
        return Experiment(name, first_questions(path, count, collection), collection, settings)

    return [
        *(experiment(it, data / it / "test.jsonl", it, Settings()) for it in BENCHMARKS),
        *(
            experiment(f"{it}-{settings.retriever}", data / it / "test.jsonl", it, settings)
            for it, settings in _BEST_RETRIEVERS.items()
        ),
        *(
            experiment(f"documentation-{it}", _DOCUMENTATION, "requests-docs", Settings(answers=it))
            for it in ("short", "full")
        ),
    ]


def still_to_run(experiment: Experiment, folder: Path) -> list[Question]:
    stored = read_parts(folder).get(experiment.name)
    done = {each.id for each in stored.questions} if stored else set()
    return [question for question in experiment.questions if question.id not in done]


def add_parts(
    runtime: Runtime, experiment: Experiment, folder: Path, stopped: Callable[[], bool]
) -> None:
    in_full = experiment.name in BENCHMARKS
    methods = list(METHODS) if in_full else ["single", "skill"]
    runs = [*methods, *(FORCED_RUNS if in_full else ())]
    while not stopped() and (left := still_to_run(experiment, folder)[:_QUESTIONS_A_PART]):
        name = f"{experiment.name}-{uuid.uuid4().hex[:6]}"
        with progress_bar() as report:
            given = (experiment.collection, methods, experiment.settings, in_full, report, stopped)
            study = run_study(runtime, name, left, *given, other_routers=False)
        if (part := measure_part(experiment.name, study, runs, in_full)).questions:
            write_part(part, folder)
        for question, error in study.errors().items():
            raise SkillRagError(f"Question {question} of {experiment.name} failed: {error}")


def main() -> None:
    parser = parts_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="for names such as nq or nq-hybrid")
    arguments = parser.parse_args()
    stopped = stop_after(arguments.minutes)
    runtime, planned = Runtime.load(arguments.model, None), experiments(arguments.data)
    if not runtime.calibration:
        parser.error("This model has no gate yet: run `make prober` first.")
    folder = PARTS / card_digest(runtime.calibration.card)
    for experiment in planned:
        if re.search(arguments.only, experiment.name):
            add_parts(runtime, experiment, folder, stopped)
    parts = read_parts(folder)
    for title, its in figures(parts).items():
        print(title, *(f"  {name}: {it}, n = {it.n}" for name, it in its.items() if it), sep="\n")
    left = {it.name: count for it in planned if (count := len(still_to_run(it, folder)))}
    print(f"Questions still to run: {left or 'none'}.")
    if left.keys().isdisjoint(BENCHMARKS):
        write_assets([parts[name] for name in BENCHMARKS], FOLDER)
        print(f"Wrote {FOLDER}")


if __name__ == "__main__":
    main()
