"""The long jobs that write to a home, made small. Each can say what it finds stored."""

import json
from dataclasses import asdict

import torch
import transformers
from pytest import MonkeyPatch
from safetensors.numpy import load_file

from skillrag.calibration.calibrate import calibrate
from skillrag.calibration.plan import QuestionSet
from skillrag.corpus.store import index, open_collection
from skillrag.datasets import starter
from skillrag.loop.calibration import load_calibration
from skillrag.model.loading import load
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.storage.home import home
from skillrag.study.running import run_study
from skillrag.study.store import Study, study_names
from skillrag.trace import Question
from tests.model.conftest import CONFIGS, _tokenizer
from tests.retrieval.toy import use_toys
from tests.scripted import LIBRARY, runtime_of, script

QUESTIONS = [
    Question(f"q{n}", f"Is ferry {n} {'odd' if n % 2 else 'even'}?", ("yes",)) for n in range(20)
]
SAY = script(lambda task: ("Answer: yes", 0.95) if "odd" in task else ("Answer: no", 0.2))


class Indexing:
    """An update of a collection, and the embedding of its passages."""

    def __init__(self, folder):
        self.files = [folder / "first.txt", folder / "more.jsonl"]
        self.files[0].write_text("Wages arrive monthly.")
        self.files[1].write_text("\n".join(json.dumps(asdict(p)) for p in starter.passages()[:80]))

    def prepare(self):
        index(self.files[:1], "c")

    def run(self):
        index(self.files, "c")
        with MonkeyPatch.context() as patch:
            use_toys(patch)
            open_retriever(open_collection("c"), Settings(retriever="dense"))

    def stored(self):
        collection = open_collection("c")
        return {"c": (list(collection.passages), collection.search("wages for a kettle", 5))}


class Calibrating:
    """A calibration that replaces an earlier one."""

    def __init__(self, _):
        pass

    def prepare(self):
        self.run(QUESTIONS[:16])
        (home() / "generations.sqlite").unlink()

    def run(self, questions=QUESTIONS):
        sets = [QuestionSet("ferries", questions, LIBRARY)]
        calibrate(runtime_of(SAY), sets, Settings(router="prompt"))

    def stored(self):
        found = {path.name: load_calibration(path) for path in home().glob("calibrations/[!.]*")}
        return {name: (it.card, it.probes.hidden_weight.tobytes()) for name, it in found.items()}


class Refitting(Calibrating):
    """With every generation stored already, so that it is the prober's own write that suffers."""

    def prepare(self):
        self.run()
        self.run(QUESTIONS[:16])


class Studying:
    def __init__(self, _, name="s"):
        self.name = name

    def prepare(self):
        pass

    def run(self):
        methods = ["single", "skill"]
        run_study(runtime_of(SAY, width=2), self.name, QUESTIONS[:6], LIBRARY, methods, Settings())

    def stored(self):
        if self.name not in study_names():
            return {}
        study = Study.open(self.name)
        assert (study.questions(), study.errors()) == (QUESTIONS[:6], {})
        return {
            key: [
                (it.prompt, it.text, it.states.tobytes()) for it in study.trace(*key, True).rounds
            ]
            for key in study.finished()
        }


class Converting:
    """The first start of a tiny random model in int8."""

    def __init__(self, folder):
        self.model = str(folder / "tiny")
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(CONFIGS["llama"]()).save_pretrained(
            self.model
        )
        _tokenizer().save_pretrained(self.model)

    def prepare(self):
        pass

    def run(self):
        load(self.model, "int8")

    def stored(self):
        return {
            path.name: {name: array.tobytes() for name, array in load_file(path).items()}
            for path in home().glob("weights/*.safetensors")
        }


JOBS = [Indexing, Calibrating, Refitting, Studying, Converting]
