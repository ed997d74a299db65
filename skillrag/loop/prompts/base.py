"""What a version of the prompts holds, and the layout that they share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from skillrag.model.requests import Request
from skillrag.trace import Message, Passage


@dataclass(frozen=True)
class Prompts:
    answer_id: str
    """Names the answer prompt in probers, traces and studies. New wording needs a new name."""
    skills_id: str
    """Names all the others in a study's setup."""
    answer: Callable[[str, Sequence[Passage], Iterable[str]], Request]
    """With findings, the reply opens with them and the model goes on from there."""
    rewrite: Callable[[str], Request]
    plan: Callable[[str], Request]
    focus: Callable[[str, Sequence[Passage]], Request]
    routing: str
    """The `prompt` router's task. The list of skills follows it."""
    check: str | None = None
    """The Yes/No question that follows an attempt with passages, if any does."""
    reread: str | None = None
    """The task that follows an attempt whose passages were enough."""
    full_answer: Callable[[str, Sequence[Passage], Iterable[str]], Request] | None = None
    """For `Settings.answers == "full"`. The whole reply is the answer."""


def few_shot(instruction: str, shots: Sequence[tuple[str, str]], task: str) -> tuple[Message, ...]:
    """Worked examples as earlier turns. Gemma has no system role, so the first turn instructs."""
    turns = [turn for shot in shots for turn in shot] + [task]
    turns[0] = f"{instruction}\n\n{turns[0]}"
    return tuple(Message("assistant" if i % 2 else "user", turn) for i, turn in enumerate(turns))


def passage_line(passage: Passage) -> str:
    # On one line, so that a passage cannot pose as the prompt's own "Question:" line.
    title = f"[{passage.title}] " if passage.title else ""
    return " ".join(f"- {title}{passage.text}".split())
