"""Train the shipped prober as `skillrag calibrate` does, in parts that can be committed.

    python -m scripts.prober DATA [--model ID] [--minutes M] [--only PATTERN]

DATA holds `<benchmark>/train.jsonl`, and each benchmark and `flask-docs` is indexed under its name.
Each call adds a file to `examples/`, with the runs that it finished. When no run is missing, the
prober is fitted and put in the assets. The files know the model and the answer prompt's version,
so delete them after a change to a skill, the judge or the search.
"""

import re
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from scripts.in_parts import parts_parser, stop_after
from scripts.prober.parts import read_part, write_part
from scripts.question_files import first_questions
from skillrag.calibration.calibrate import fit_calibration, starter_set
from skillrag.calibration.examples import Examples
from skillrag.calibration.plan import PlannedRun, QuestionSet, planned_runs, run_planned
from skillrag.corpus.store import open_collection
from skillrag.loop.calibration import SHIPPED, calibration_name, save_calibration
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.tasks import progress_bar

EXAMPLES = Path(__file__).with_name("examples")
_DOCUMENTATION = Path(__file__).parents[1] / "documentation" / "train.jsonl"
# 2Wiki and MuSiQue stay unseen, so that they test another domain.
_BENCHMARKS = ("hotpotqa", "nq", "triviaqa")
_QUESTIONS = 200
_TRIED = 70


def training_sets(data: Path) -> list[QuestionSet]:
    files = {"flask-docs": _DOCUMENTATION} | {it: data / it / "train.jsonl" for it in _BENCHMARKS}
    sets = [starter_set()]
    for name, path in files.items():
        collection = open_collection(name)
        sets.append(QuestionSet(name, first_questions(path, _QUESTIONS, collection), collection))
    return sets


def stored(runs: Sequence[PlannedRun], folder: Path) -> dict[str, Examples]:
    questions = {run.name: run.examples.question for run in runs}
    parts = (read_part(path, questions) for path in sorted(folder.glob("*.npz")))
    return {name: examples for part in parts for name, examples in part.items()}


def add_part(
    runtime: Runtime, runs: Sequence[PlannedRun], folder: Path, stopped: Callable[[], bool]
) -> None:
    done = stored(runs, folder)
    with progress_bar() as report:
        ended = run_planned(runtime, [it for it in runs if it.name not in done], report, stopped)
    if ended:
        folder.mkdir(parents=True, exist_ok=True)
        # Two processes may each add a part at once.
        path = folder / f"{uuid.uuid4().hex[:8]}.npz"
        write_part({run.name: run.examples for run in ended}, path)


def main() -> None:
    parser = parts_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="for names such as 'nq short planted ID'")
    arguments = parser.parse_args()
    stopped, settings = stop_after(arguments.minutes), Settings()
    runtime = Runtime.load(arguments.model, None).for_calibration(settings)
    sets, folder = training_sets(arguments.data), EXAMPLES / calibration_name(runtime.fingerprint)
    runs = list(planned_runs(runtime, sets, settings, _TRIED))
    chosen = [run for run in runs if re.search(arguments.only, run.name)]
    add_part(runtime, chosen, folder, stopped)
    done = stored(runs, folder)
    print(f"{len(done):,} of {len(runs):,} runs are stored.")
    if len(done) == len(runs):
        calibration = fit_calibration(runtime, sets, settings, [done[run.name] for run in runs])
        print(f"Wrote {save_calibration(calibration, SHIPPED)}")


if __name__ == "__main__":
    main()
