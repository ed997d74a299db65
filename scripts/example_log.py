"""Remakes the example log and its observed study: python -m scripts.example_log

The log is the recorded `single` runs of the starter's first test questions, as another system
would have logged them. Observing them takes about 10 minutes on one core.
"""

import json
import shutil
import sqlite3
from argparse import ArgumentParser
from contextlib import closing, suppress

import numpy as np

from skillrag.analysis.maps.study_maps import study_map
from skillrag.corpus.store import open_collection
from skillrag.errors import SkillRagError
from skillrag.ingest.logs import read_logs
from skillrag.loop.runtime import Runtime
from skillrag.model.choice import OBSERVER
from skillrag.storage.database import from_blob, to_blob
from skillrag.storage.home import STARTER
from skillrag.study.logs.example import EXAMPLE_LOG, EXAMPLE_STUDY
from skillrag.study.logs.importing import import_logs
from skillrag.study.logs.observing import observe_study
from skillrag.study.store import Study, delete_study, study_path
from skillrag.tasks import progress_bar

ANSWERS = 24
_SCRATCH = "example-log-in-the-making"


def write_log() -> None:
    starter = Study.open(STARTER)
    system = f"a plain pipeline (BM25 and {starter.setup.model.rpartition('/')[2]})"
    lines = []
    for question in starter.questions()[:ANSWERS]:
        (round_,) = starter.trace(question.id, "single").rounds
        row = {
            "id": question.id,
            "question": question.question,
            "passages": [{"id": p.id, "title": p.title, "text": p.text} for p in round_.passages],
            "answer": round_.answer,
            "reference": question.answers,
            "support": question.support,
            "kind": question.kind,
            "system": system,
        }
        lines.append(json.dumps(row, ensure_ascii=False) + "\n")
    EXAMPLE_LOG.write_text("".join(lines), "utf-8")


def write_study(observed: bool) -> None:
    with suppress(SkillRagError):
        delete_study(_SCRATCH)
    study = import_logs(_SCRATCH, read_logs([EXAMPLE_LOG]), open_collection(STARTER))
    if observed:
        with progress_bar() as report:
            observe_study(study, Runtime.load(OBSERVER, None, report).model, report)
        # Stored with the study, so that the page need not fit it.
        study_map(study)
    if errors := study.errors():
        raise SystemExit(f"The observer failed: {errors}")
    shutil.copyfile(study_path(_SCRATCH), EXAMPLE_STUDY)
    delete_study(_SCRATCH)
    with closing(sqlite3.connect(EXAMPLE_STUDY, isolation_level=None)) as file:
        file.create_function("halved", 1, lambda it: to_blob(from_blob(it).astype(np.float16)))
        file.execute("UPDATE traces SET states = halved(states) WHERE states IS NOT NULL")
        file.execute("VACUUM")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--no-model", action="store_true", help="leave the study unobserved")
    arguments = parser.parse_args()
    write_log()
    write_study(not arguments.no_model)
