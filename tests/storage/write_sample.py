"""Write this release's sample home: `python -m tests.storage.write_sample`.

Run it before each release. The samples of earlier releases stay as they are, for ever.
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
from skillrag.corpus.store import index, open_collection
from skillrag.model.int8.conversion import convert
from skillrag.retrieval.vectors import VectorStore
from skillrag.settings import Settings
from skillrag.storage.home import home
from skillrag.study import marks
from skillrag.study.generations import StoredReplies
from skillrag.study.live_runs import store_live_run
from skillrag.study.running import run_study
from skillrag.trace import Fork, Question
from tests.conftest import RELEASES
from tests.scripted import runtime_of, script
from tests.storage import contents
from tests.storage.contents import NAME, READERS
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


if __name__ == "__main__":
    project = tomllib.loads((RELEASES.parents[2] / "pyproject.toml").read_text())["project"]
    sample = RELEASES / project["version"]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SKILLRAG_HOME"] = str(Path(scratch, "home"))
        write_home(Path(scratch))
        shutil.rmtree(sample, ignore_errors=True)
        shutil.copytree(home(), sample / "home", ignore=shutil.ignore_patterns(".*", "*.lock"))
        lines = [json.dumps([entry, contents.read(entry)]) + "\n" for entry in READERS]
        (sample / "contents.jsonl").write_text("".join(lines))
    print(f"Wrote {sample}")
