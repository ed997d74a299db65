"""The check turn: one Yes/No question after an attempt, which continues the attempt's prompt."""

from collections.abc import Sequence

from skillrag.loop.program import Program
from skillrag.model.requests import Reply, Request
from skillrag.trace import Message


def check(prompt: Sequence[Message], attempt: str, question: str) -> Program[Reply]:
    """The reply's first option score is the probability of Yes against No."""
    messages = (*prompt, Message("assistant", attempt), Message("user", question))
    reply: Reply = yield Request(messages, max_tokens=1, options=("Yes", "No"))
    return reply
