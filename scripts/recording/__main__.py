"""Record the built-in study as `skillrag record` does, in parts that can be committed.

    python -m scripts.recording [--model ID] [--minutes M]

Each call takes up the runs in `parts/`, and adds a part with those that it finished. When no run is
missing, the study goes into the assets and the parts are deleted. They know the model and its gate,
so delete them after a change to a skill or the search.
"""

import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from scripts.in_parts import parts_parser, stop_after
from scripts.ship import copy_notes, copy_study, ship_study
from skillrag.calibration.starter_study import record_starter
from skillrag.errors import SkillRagError
from skillrag.loop.runtime import Runtime
from skillrag.storage.home import STARTER
from skillrag.study.store import Study, study_path
from skillrag.tasks import progress_bar

PARTS = Path(__file__).with_name("parts")
_NAME = "shipped"


def add_part(runtime: Runtime, folder: Path, stopped: Callable[[], bool]) -> Study:
    """Returns the study with the runs of every part."""
    study, stored = Study(_NAME, study_path(_NAME)), set[tuple[str, str]]()
    study_path(_NAME).parent.mkdir(parents=True, exist_ok=True)
    for path in sorted(folder.glob("*.sqlite")):
        stored |= _take_up(Study(path.stem, path), study)
    try:
        with progress_bar() as report:
            record_starter(runtime, report, stopped, _NAME)
    finally:
        if study_path(_NAME).exists() and (new := set(study.finished()) - stored):
            folder.mkdir(parents=True, exist_ok=True)
            copy_study(study, folder / f"{uuid.uuid4().hex[:8]}.sqlite", new)
    return study


def _take_up(part: Study, study: Study) -> set[tuple[str, str]]:
    study.begin(part.setup, part.questions())
    held = set(study.finished())
    for question_id, run in part.finished():
        if (question_id, run) not in held:
            study.add(run, part.trace(question_id, run, states=True))
    copy_notes(part, study)
    return set(part.finished())


def main() -> None:
    parser = parts_parser(__doc__)
    arguments = parser.parse_args()
    stopped = stop_after(arguments.minutes)
    runtime = Runtime.load(arguments.model, None)
    if not runtime.calibration:
        parser.error("This model has no gate yet: run `make prober` first.")
    study = add_part(runtime, PARTS, stopped)
    for question, error in study.errors().items():
        raise SkillRagError(f"Question {question} failed: {error}")
    if stopped():
        print(f"{len(study.finished()):,} runs are stored. The same command goes on.")
        return
    ship_study(study, study_path(STARTER))
    shutil.rmtree(PARTS)
    print(f"Wrote {study_path(STARTER)}")


if __name__ == "__main__":
    main()
