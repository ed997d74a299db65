"""Has the model read every prompt's worked examples before anyone waits for it."""

from dataclasses import replace

from skillrag.loop.program import Program
from skillrag.loop.prompts.base import Prompts
from skillrag.trace import Passage


def warm_up(prompts: Prompts) -> Program[None]:
    answers = [prompts.answer("?", passages, ()) for passages in ([], [Passage("", "", "-")])]
    for request in (*answers, prompts.rewrite("?"), prompts.plan("?"), prompts.focus("?", [])):
        yield replace(request, max_tokens=1)
