"""A study whose outcomes and hidden states are known by construction."""

import re
from dataclasses import replace

import numpy as np

from skillrag.analysis.maps import projection
from skillrag.corpus.collection import Collection
from skillrag.loop.methods import METHODS
from skillrag.settings import Settings
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.panel_runs import PANELS
from skillrag.study.setup import Setup
from skillrag.study.store import Study, study_path
from skillrag.trace import (
    Cost,
    Evidence,
    Fingerprint,
    Message,
    ModelInfo,
    Passage,
    Question,
    Round,
    Routing,
    Search,
    Trace,
    Verdict,
)
from tests.scripted import runtime_of

EVERY_RUN = tuple(dict.fromkeys([*METHODS, *FORCED_RUNS, *PANELS.values()]))
KINDS = ("rewrite", "decompose", "focus", "exit", "known")
"""Question n is of kind n % 5: the one skill that fixes it, none, or right without retrieval."""
_FINGERPRINT = Fingerprint(ModelInfo("planted", "planted", "full", (4, 8, 12)), "planted")


def without_umap(monkeypatch):
    """UMAP takes many seconds to import, so most tests draw their maps with PCA."""
    monkeypatch.setattr(projection, "_umap", lambda vectors: projection.project(vectors, "pca"))


def planted_question(n):
    return Question(f"q{n}", f"What is item {n}?", ("gold",), source=("north", "south")[n // 5 % 2])


def planted_study(name, count=60, gap=3.0, runs=EVERY_RUN, recorded=None, ask=planted_question):
    """Each kind's states lie `gap` apart from the others', in the last two layers only."""
    study, questions = Study(name, study_path(name)), [ask(n) for n in range(count)]
    study.begin(Setup("planted", collection="nowhere"), questions)
    finished = set(study.finished())
    for n, question in enumerate(questions[:recorded]):
        for run in runs:
            if (question.id, run) not in finished:
                study.add(run, _trace(n, question, run, gap))
    return study


def _trace(n, question, run, gap):
    kind = KINDS[n % 5]
    closed = _round(n, 0, gap, right=kind == "known")
    retrieved = _round(n, 1, gap, right=kind == "known")
    if run in ("single", "wide"):
        rounds = [retrieved]
    elif run == "none" or kind == "known":
        rounds = [closed]
    elif run != "skill" and run not in FORCED_RUNS:
        rounds = [closed, retrieved, _round(n, 2 + EVERY_RUN.index(run), gap, right=False)]
    else:
        skill = FORCED_RUNS.get(run, kind)
        rounds = [closed, replace(retrieved, routing=Routing("planted", skill, {}, ""))]
        if skill != "exit":
            rounds.append(replace(_round(n, 2, gap, right=skill == kind), skill=skill))
    last, method = rounds[-1], run if run in METHODS else "skill"
    outcome = "answered" if last.verdict.passed else "abstained" if last.routing else "unsure"
    return Trace(
        *(question.id, question.question, method, "nowhere", "planted", last.answer, outcome),
        *("", None, tuple(rounds), Settings(), _FINGERPRINT),
    )


def _round(n, step, gap, right):
    random = np.random.default_rng([n, step])
    states = random.normal(size=(3, 40)).astype(np.float32)
    states[1:, 8 * (n % 5) : 8 * (n % 5) + 8] += gap
    answer, confidence = ("gold", 0.8) if right else ("lead", random.uniform(0.2, 0.4))
    return Round(
        skill=None,
        steps=(Search(f"query {step}", (), ()),) if step else (),
        passages=(),
        dropped=(),
        prompt=(Message("user", f"prompt {step % 10}"),),
        text=answer,
        answer=answer,
        logprob=-random.uniform(),
        verdict=Verdict(confidence, 0.5, "prober"),
        cost=Cost(100, 10, 5, 1.0),
        states=states,
    )


def checked_study(name, count=60, router="diagnosis", gap=3.0):
    """As a model with a check turn records it: those states lie by evidence, and no other do."""
    questions = [replace(planted_question(n), support=("a", "b")) for n in range(count)]
    study = Study(name, study_path(name))
    study.begin(Setup("planted", collection="nowhere"), questions)
    for n, question in enumerate(questions):
        for run in ("skill", *FORCED_RUNS):
            trace = _trace(n, question, run, gap)
            rounds = tuple(_checked(n, *each, router) for each in enumerate(trace.rounds))
            study.add(run, replace(trace, rounds=rounds))
    return study


def _checked(n, step, round_, router):
    if round_.closed_book:
        return round_
    held = 2 if round_.verdict.passed else n // 10 % 2
    states = np.random.default_rng([n, step, 1]).normal(size=(3, 40)).astype(np.float32)
    states[:, 8 * held : 8 * held + 8] += 4
    return replace(
        round_,
        passages=tuple(Passage(id_, "", "Text.") for id_ in "ab"[:held] + "xy"[held:]),
        check_states=states,
        evidence=Evidence(*(0.8 if held == each else 0.1 for each in (2, 1, 0))),
        routing=round_.routing and replace(round_.routing, router=router),
    )


def shelves(count=24, name="shelves"):
    """A collection and its questions, from two sources. Every sixth needs one passage, not two."""
    passages, questions = [], []
    for n in range(count):
        passages += [
            Passage(f"maker{n}", f"Maker {n}x", f"The maker of lamp{n} is known as sign{n}."),
            Passage(f"town{n}", f"Town {n}x", f"The town of maker sign{n} is called Ulm{n}q."),
        ]
        support = (f"maker{n}", f"town{n}")[n % 6 == 5 :]
        text, source = f"In which town is the maker of lamp{n}?", ("north", "south")[n % 2]
        questions.append(Question(f"q{n}", text, (f"Ulm{n}q",), support, source=source))
    return Collection.in_memory(name, passages), questions


def noticing_model(knows=True, tells=False):
    """Its check turn's states follow the support if it `knows`, and its reply if it `tells`."""

    def say(request):
        task = request.messages[-3 if request.options else -1].content
        n = re.search(r"lamp(\d+)\?", task)[1]
        held = task.count(f"sign{n}.") + task.count(f"Ulm{n}q")
        if request.options:
            return "Yes", [0.02, 0.25, 0.98][held] if knows else 0.5
        return f"Answer: {['nothing', 'half', f'Ulm{n}q'][held] if tells else 'Bern'}"

    runtime = runtime_of(say)
    runtime.model.telling = 4
    return runtime
