"""Routers diagnose a failure and choose a skill. Neither ever stands in for the other."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from skillrag.corpus.collection import Collection
from skillrag.loop.explaining import explain
from skillrag.loop.program import Program, ask
from skillrag.loop.prompts.base import Prompts
from skillrag.loop.signals import evidence_signals, signals
from skillrag.loop.skill import Failure, after_failure, was_misread
from skillrag.loop.skills import SKILLS
from skillrag.loop.states import softmax
from skillrag.model.requests import Reply, Request
from skillrag.trace import Estimate, Routing, Signal

_SIGNALS_SHOWN = 3
REREADING_SKILL = "focus"


class Router(Protocol):
    def route(
        self, failure: Failure, collection: Collection, prompts: Prompts
    ) -> Program[Routing]: ...


class PromptRouter:
    """The paper's: the model explains its own failure, then names a skill."""

    def route(self, failure: Failure, collection: Collection, prompts: Prompts) -> Program[Routing]:
        causes = "\n".join(f"{skill.name}: {skill.cause}" for skill in SKILLS.values())
        messages = after_failure(failure.last, f"{prompts.routing}\n{causes}")
        until = r"\w\w[.!?]\s|\S.*\n"
        written = yield from ask(Request(messages, "Diagnosis:", 48, until, observing=True))
        diagnosis = _first_sentence(written)
        options = tuple(f" {name}" for name in SKILLS)
        reply: Reply = yield Request(messages, f"Diagnosis: {diagnosis}\nSkill:", 1, None, options)
        scores = dict(zip(SKILLS, reply.option_scores, strict=True))
        skill, ruled_out = best_untried(scores, failure)
        return Routing("prompt", skill, scores, diagnosis, ruled_out=ruled_out)


@dataclass(frozen=True)
class TrainedRouter:
    """A multinomial logistic regression over `signals`, for models too weak to diagnose."""

    skills: tuple[str, ...]
    signals: tuple[str, ...]
    mean: tuple[float, ...]
    scale: tuple[float, ...]
    weights: tuple[tuple[float, ...], ...]
    bias: tuple[float, ...]

    def route(self, failure: Failure, collection: Collection, prompts: Prompts) -> Program[Routing]:
        yield from ()
        # It learned from first failures, and skills narrow the evidence, so it reads that one.
        first = next((each for each in failure.rounds if not each.closed_book), failure.last)
        return self.choose(
            "trained", signals(failure.question, first.passages, collection), failure
        )

    def choose(self, router: str, seen: Mapping[str, float], failure: Failure) -> Routing:
        values, pushes = self._weigh(seen)
        logits = list(self.logits(seen).values())
        scores = dict(zip(self.skills, softmax(logits), strict=True))
        skill, ruled_out = best_untried(scores, failure)
        toward = pushes[self.skills.index(skill)]
        strongest = [i for i in np.argsort(-toward)[:_SIGNALS_SHOWN] if toward[i] > 0]
        shown = tuple(
            Signal(self.signals[i], float(values[i]), float(toward[i])) for i in strongest
        )
        diagnosis = explain(failure.question, failure.last)
        return Routing(router, skill, scores, diagnosis, shown, ruled_out)

    def first_choice(self, seen: Mapping[str, float]) -> str:
        logits = self.logits(seen)
        return max(logits, key=logits.__getitem__)

    def logits(self, seen: Mapping[str, float]) -> dict[str, float]:
        totals = self._weigh(seen)[1].sum(1) + self.bias
        return dict(zip(self.skills, totals.tolist(), strict=True))

    def _weigh(self, seen: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """The signals' values, and how far each pushes toward each skill."""
        values = np.array([seen[name] for name in self.signals])
        return values, np.array(self.weights) * (values - self.mean) / self.scale


@dataclass(frozen=True)
class DiagnosisRouter:
    """Routes each failure by the state of its evidence, and so reads hidden states."""

    regression: TrainedRouter
    """Over `signals` and `evidence_signals`."""

    def route(self, failure: Failure, collection: Collection, prompts: Prompts) -> Program[Routing]:
        yield from ()
        last = failure.last
        if was_misread(last) and all(each.skill != REREADING_SKILL for each in failure.rounds):
            return Routing("diagnosis", REREADING_SKILL, {}, explain(failure.question, last))
        seen = signals(failure.question, last.passages, collection)
        return self.regression.choose(
            "diagnosis", seen | evidence_signals(last.evidence, last.backed), failure
        )


@dataclass(frozen=True)
class RoutingResults:
    """Shares of the wrong answers to answerable questions that one skill puts right."""

    fixed: dict[str, Estimate | None]
    """By router, then at random, with each skill always, and with the best possible choice."""
    regret: dict[str, Estimate | None]
    """By router: the share that it leaves wrong though some skill fixes them."""
    exits: dict[str, dict[str, Estimate | None]]
    """By router: how often it gives up on `answerable` and on `unanswerable` questions."""


def best_untried(scores: dict[str, float], failure: Failure) -> tuple[str, tuple[str, ...]]:
    """The best skill not yet tried: decoding is greedy, so a second try would repeat the first."""
    tried = tuple(round_.skill for round_ in failure.rounds if round_.skill)
    return max((name for name in scores if name not in tried), key=scores.__getitem__), tried


def _first_sentence(text: str) -> str:
    """Writing stops a token after the sentence does; that token is dropped here."""
    line = text.partition("\n")[0].strip()
    sentence, stop, tail = line.rpartition(". ")
    return f"{sentence}." if stop and " " not in tail else line
