"""Routers diagnose a failure and choose a skill. Neither ever stands in for the other."""

from dataclasses import dataclass

import numpy as np

from skillrag.loop.kit import Failure, Program
from skillrag.loop.signals import signals
from skillrag.loop.skills import SKILLS
from skillrag.loop.workbench import ask
from skillrag.model.requests import Reply, Request
from skillrag.retrieval.collection import Collection
from skillrag.trace import Message, Routing, Signal

ROUTING_TASK = (
    "That answer is probably wrong. Diagnose in one sentence why the passages did not "
    'settle the question. Then write "Skill:" and one of these.\n'
) + "\n".join(f"{skill.name}: {skill.cause}" for skill in SKILLS.values())
_SIGNALS_SHOWN = 3


class PromptRouter:
    """The paper's: the model explains its own failure, then names a skill."""

    def route(self, failure: Failure, collection: Collection) -> Program[Routing]:
        # A continuation of the failed round, so its passages are not read again.
        last = failure.last
        messages = (*last.prompt, Message("assistant", last.text), Message("user", ROUTING_TASK))
        written = yield from ask(Request(messages, "Diagnosis:", 48, until=r"\w\w[.!?]\s|\S.*\n"))
        diagnosis = _first_sentence(written)
        options = tuple(f" {name}" for name in SKILLS)
        reply: Reply = yield Request(messages, f"Diagnosis: {diagnosis}\nSkill:", 1, None, options)
        scores = dict(zip(SKILLS, reply.option_scores, strict=True))
        skill, ruled_out = _choose(scores, failure)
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

    def route(self, failure: Failure, collection: Collection) -> Program[Routing]:
        yield from ()  # A program like the other router's, though it asks the model nothing.
        seen = signals(failure.question, failure.last.passages, collection)
        values = np.array([seen[name] for name in self.signals])
        pushes = np.array(self.weights) * (values - self.mean) / self.scale
        logits = pushes.sum(1) + self.bias
        odds = np.exp(logits - logits.max())
        scores = dict(zip(self.skills, (odds / odds.sum()).tolist(), strict=True))
        skill, ruled_out = _choose(scores, failure)
        toward = pushes[self.skills.index(skill)]
        strongest = [i for i in np.argsort(-toward)[:_SIGNALS_SHOWN] if toward[i] > 0]
        shown = tuple(
            Signal(self.signals[i], float(values[i]), float(toward[i])) for i in strongest
        )
        diagnosis = "; ".join(
            f"{self.signals[i]}: {values[i]:.2g} ({'high' if values[i] > self.mean[i] else 'low'})"
            for i in strongest
        )
        diagnosis = f"Strongest signals: {diagnosis}." if shown else "No signal spoke for it."
        return Routing("trained", skill, scores, diagnosis, shown, ruled_out)


def _choose(scores: dict[str, float], failure: Failure) -> tuple[str, tuple[str, ...]]:
    """The best skill not yet tried: decoding is greedy, so a second try would repeat the first."""
    tried = tuple(round_.skill for round_ in failure.rounds if round_.skill)
    return max((name for name in scores if name not in tried), key=scores.__getitem__), tried


def _first_sentence(text: str) -> str:
    """Writing stops a token after the sentence does; that token is dropped here."""
    line = text.partition("\n")[0].strip()
    sentence, stop, tail = line.rpartition(". ")
    return f"{sentence}." if stop and " " not in tail else line
