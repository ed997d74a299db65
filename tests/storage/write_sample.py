"""Write this release's sample home: `python -m tests.storage.write_sample`.

Run it before each release, once the version is raised. The samples of earlier releases stay as
they are, for ever.
"""

import json
import os
import shutil
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from skillrag.analysis.report import study_report
from skillrag.calibration.calibrate import calibrate, starter_set
from skillrag.calibration.planted_study import run_planted_study
from skillrag.corpus.store import index, open_collection
from skillrag.loop.runtime import Runtime
from skillrag.model.int8.conversion import convert
from skillrag.retrieval.vectors import VectorStore
from skillrag.settings import Settings
from skillrag.storage.home import home
from skillrag.study import marks
from skillrag.study.generations import StoredReplies
from skillrag.study.live_runs import store_live_run
from skillrag.study.logs.observing import observe_study
from skillrag.study.logs.recalibrating import recalibrate
from skillrag.study.running import run_study
from skillrag.trace import Fork, Question
from skillrag.ui.tabs.data.plans import Plan
from tests import logs
from tests.calibration.test_calibrating import starter_script
from tests.calibration.test_evidence import checking
from tests.conftest import RELEASES
from tests.planted import noticing_model, shelves
from tests.scripted import ScriptedModel, runtime_of, script
from tests.storage import contents
from tests.storage.contents import (
    CHECKED,
    CHECKING_MODEL,
    IMPORTED,
    NAME,
    PLANTED,
    READERS,
    READERS_SINCE_0_2,
    TAGGED,
)
from tests.storage.jobs import Calibrating

DOCUMENTS = {
    "films.jsonl": '{"id": "film", "title": "Red Ferry", "text": "Oda Lind directed Red Ferry."}\n'
    '{"id": "lind", "title": "Oda Lind", "text": "Oda Lind was raised in Tromso."}\n',
    "handbook.md": "# Handbook\n\n## Pay\n\nWages arrive monthly.\n\n## 年假\n\n员工每年有年假。\n",
}
QUESTIONS = [
    Question("hop", "Where did Red Ferry's maker grow up?", ("Tromso",), ("film", "lind")),
    Question("broken", "What makes the model fail?", kind="unanswerable"),
]


def attempt(task):
    if "fail?" in task:
        raise RuntimeError("as planned")
    return ("Answer: Tromso", 0.99) if "Tromso" in task else ("Answer: no", 0.1)


def write_home(documents):
    for name, text in DOCUMENTS.items():
        (documents / name).write_text(text, "utf-8")
    index([documents / name for name in DOCUMENTS], NAME)
    Calibrating(documents).run()
    _write_runs(open_collection(NAME))
    _write_checked_study(documents)
    _write_imported_study(documents)
    shelf, questions = shelves(4)
    run_planted_study(
        _checking(noticing_model().model.script), PLANTED, questions, shelf, Settings()
    )

    marks.mark_answer(NAME, QUESTIONS[0].question, "Tromsø", True)
    marks.mark_support(NAME, QUESTIONS[0].question, "lind", False)
    marks.mark_answer(NAME, QUESTIONS[0].question, "withdrawn", None)

    (home() / "generations.sqlite").unlink()
    StoredReplies(contents.MODEL).put(contents.REQUEST, contents.REPLY)
    with closing(VectorStore(NAME)) as store:
        store.put([contents.EMBEDDED], np.array([[0.5, -0.5, 0.5, 0.5]]))
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Embedding(4, 32), torch.nn.Linear(32, 4))
    network.forward = lambda tokens, **_: network[1](network[0](tokens))
    convert(network, [0, 1, 2, 3], home() / "weights" / f"{NAME}.safetensors")


def _write_runs(collection):
    """A study and a fork, which between them use every part of a trace."""
    runtime = runtime_of(script(attempt, ["focus"], focus="It.\nMissing: Oda Lind"))
    settings = Settings(k=1, router="prompt")
    study = run_study(runtime, NAME, QUESTIONS, collection, ["single", "skill"], settings)
    study_report(study)
    fork = Fork(2, query="wages", drop=("film",), pin=(collection.passage("lind"),))
    *_, end = runtime.fork(study.trace("hop", "skill", True), fork, collection, settings)
    store_live_run(end.trace, collection.digest)
    contents.execute(home() / "runs.sqlite", f"UPDATE runs SET id = '{contents.RUN}'")


def _checking(say):
    """A second model, so that the first keeps the prober of the first prompts."""
    model = ScriptedModel(say)
    model.info = CHECKING_MODEL
    return Runtime(model, "It is scripted.")


def _write_checked_study(documents):
    rows = map(json.loads, DOCUMENTS["films.jsonl"].splitlines())
    lines = [json.dumps(row | {"metadata": {"year": 2023 + n}}) for n, row in enumerate(rows)]
    (documents / "tagged.jsonl").write_text("\n".join(lines))
    index([documents / "tagged.jsonl"], TAGGED)
    calibrate(_checking(checking(starter_script("decompose"))), [starter_set()], Settings())
    runtime = _checking(script(attempt, ["focus"], focus="It.\nMissing: Oda Lind"))
    settings = Settings(k=1, router="diagnosis", answers="full", threshold=0.99)
    plan = Plan(("ircot", "flare", "skill"), try_skills=True)
    given = (QUESTIONS[:1], open_collection(TAGGED), plan.methods, settings, plan.try_skills)
    plan.store(run_study(runtime, CHECKED, *given))


def _write_imported_study(documents):
    """Read by the observer, marked, and recalibrated to its marks."""
    rows = [row | {"id": f"{row['id']}{n}"} for n in range(3) for row in logs.ROWS]
    turns = [
        {"role": "user", "content": "Who is Oda?"},
        {"role": "assistant", "content": "A maker."},
    ]
    rows[0] |= {"history": turns, "model": "help desk"}
    study = logs.imported(documents, rows, name=IMPORTED)
    observe_study(study, logs.observer())
    marks.mark_answer("", rows[5]["question"], rows[5]["answer"], True)
    recalibrate(study)


if __name__ == "__main__":
    project = tomllib.loads((RELEASES.parents[2] / "pyproject.toml").read_text())["project"]
    sample = RELEASES / project["version"]
    if sample.exists():
        raise SystemExit(f"{sample} exists: raise the version in pyproject.toml first.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SKILLRAG_HOME"] = str(Path(scratch, "home"))
        write_home(Path(scratch))
        shutil.copytree(home(), sample / "home", ignore=shutil.ignore_patterns(".*", "*.lock"))
        entries = READERS | READERS_SINCE_0_2
        lines = [json.dumps([entry, contents.read(entry)]) + "\n" for entry in entries]
        (sample / "contents.jsonl").write_text("".join(lines))
    print(f"Wrote {sample}")
