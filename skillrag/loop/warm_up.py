"""Has the model read every prompt's worked examples before anyone waits for it."""

from collections.abc import Generator
from dataclasses import replace

from skillrag.loop.prompts.base import Prompts
from skillrag.model.requests import Request
from skillrag.trace import Passage


def warm_up(prompts: Prompts) -> Generator[Request, object, None]:
    answers = [prompts.answer("?", passages, ()) for passages in ([], [Passage("", "", "-")])]
    for request in (*answers, prompts.rewrite("?"), prompts.plan("?"), prompts.focus("?", [])):
        yield replace(request, max_tokens=1)
