"""A study whose outcomes and hidden states are known by construction."""

from dataclasses import replace

import numpy as np

from skillrag.analysis.maps import projection
from skillrag.loop.methods import METHODS
from skillrag.settings import Settings
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.panel_runs import PANELS
from skillrag.study.setup import Setup
from skillrag.study.store import Study, study_path
from skillrag.trace import (
    Cost,
    Fingerprint,
    Message,
    ModelInfo,
    Question,
    Round,
    Routing,
    Search,
    Trace,
    Verdict,
)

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
