"""Everything in a sample home, read through the product's own code as JSON-ready data."""

import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import asdict

import numpy as np
import torch

from skillrag.corpus.store import open_collection
from skillrag.loop.calibration import card_digest, load_calibration
from skillrag.loop.gates import ProberGate
from skillrag.model.int8.layers import load_layers
from skillrag.model.requests import Reply, Request
from skillrag.retrieval.vectors import VectorStore
from skillrag.storage.home import home
from skillrag.study.generations import StoredReplies
from skillrag.study.live_runs import open_live_run
from skillrag.study.logs.importing import writers_of
from skillrag.study.logs.recalibrating import stored_weights
from skillrag.study.marks import marks_of
from skillrag.study.router_choices import CHOICES_NOTE
from skillrag.study.store import Study
from skillrag.trace import Cost, Message, ModelInfo
from skillrag.ui.tabs.data.plans import plan_of

# Every release's sample is read with these, so they never change.
NAME = "sample"
RUN = "kept-" + "0" * 32
MODEL = ModelInfo("scripted", "scripted", "full", (1, 2))
REQUEST = Request((Message("user", "Who runs the 渡船?"),), "Skill:", 8, r"\n", (" a", " b"))
STATES = np.linspace(-1, 1, 32, dtype=np.float32).reshape(2, 16)
REPLY = Reply("Oda", (3, 5), (-0.25, -1.5), STATES, (0.75, 0.25), Cost(9, 4, 2, 0.5))
EMBEDDED = "Wages arrive monthly."
# Since 0.2.0.
TAGGED, CHECKED, IMPORTED, PLANTED = "tagged", "checked", "imported", "planted"
CHECKING_MODEL = ModelInfo("checking", "checking", "full", (1, 2))


def collection(name=NAME):
    opened = open_collection(name)
    return {
        "digest": opened.digest,
        "files": opened.files(),
        "passages": [asdict(passage) for passage in opened.passages],
        "hits": [asdict(hit) for hit in opened.search("directing Red Ferry 年假", 5)],
    }


def study(name=NAME):
    opened = Study.open(name)
    return {
        "setup": opened.note("setup"),
        "questions": [asdict(question) for question in opened.questions()],
        "errors": opened.errors(),
        "traces": [[run, _trace(opened.trace(id_, run, True))] for id_, run in opened.finished()],
    }


def prober():
    (path,) = home().glob("calibrations/scripted-*.safetensors")
    opened = load_calibration(path)
    gates = {name: ProberGate(opened.probes, head) for name, head in opened.card.heads.items()}
    return {
        "card": asdict(opened.card),
        "probes": {name: _digest(array) for name, array in asdict(opened.probes).items()},
        "verdicts": {name: asdict(gate.judge(REPLY, False)) for name, gate in gates.items()},
    }


def marks():
    return [asdict(mark) for mark in marks_of(NAME)]


def runs():
    opened = open_live_run(RUN)
    return {"digest": opened.digest, "trace": _trace(opened.trace)}


def generations():
    reply = StoredReplies(MODEL).get(REQUEST)
    return reply and asdict(reply) | {"states": _digest(reply.states)}


def vectors():
    with closing(VectorStore(NAME)) as store:
        vector = store.get(EMBEDDED, 4)
    return None if vector is None else vector.tolist()


def weights():
    layers = load_layers(home() / "weights" / f"{NAME}.safetensors", 1)
    inputs = torch.from_numpy(STATES).flatten()
    return {name: layer(inputs).tolist() for name, layer in layers.items()}


READERS = {
    "collections": collection,
    "studies": study,
    "calibrations": prober,
    "marks.sqlite": marks,
    "runs.sqlite": runs,
    "generations.sqlite": generations,
    "vectors": vectors,
    "weights": weights,
}
"""By the entry in the home that each reads."""


def tagged_collection():
    narrowed = open_collection(TAGGED).within((), ("year=2024",))
    return collection(TAGGED) | {"of 2024": narrowed.tolist()}


def evidence_probes():
    (path,) = home().glob("calibrations/checking-*.safetensors")
    opened = load_calibration(path)
    return {
        "card": asdict(opened.card),
        "digest": card_digest(opened.card),
        "probes": {name: _digest(array) for name, array in asdict(opened.evidence_probes).items()},
    }


def checked_study():
    opened = Study.open(CHECKED)
    return study(CHECKED) | {"plan": asdict(plan_of(opened)), "choices": opened.note(CHOICES_NOTE)}


def imported_study():
    opened = Study.open(IMPORTED)
    return study(IMPORTED) | {
        "writers": writers_of(opened),
        "weights": asdict(stored_weights(opened)),
        "marks": [asdict(mark) for mark in marks_of(opened.setup.collection)],
    }


READERS_SINCE_0_2 = {
    "a collection with metadata": tagged_collection,
    "a calibration with evidence probes": evidence_probes,
    "a study with check turns": checked_study,
    "an imported study": imported_study,
    "a planted study": lambda: study(PLANTED),
}


def read(entry):
    return json.loads(json.dumps((READERS | READERS_SINCE_0_2)[entry]()))


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(statement)


def _trace(trace):
    data = trace.to_dict()
    for entry, round_ in zip(data["rounds"], trace.rounds, strict=True):
        entry["prompt"] = zlib.crc32(
            json.dumps([[m.role, m.content] for m in round_.prompt]).encode()
        )
        entry["states"] = None if round_.states is None else _digest(round_.states)
        if round_.check_states is not None:
            entry["check_states"] = _digest(round_.check_states)
    return data


def _digest(array):
    return [list(array.shape), zlib.crc32(array.tobytes())]
