"""Version 2 of the prompts: those of version 1, a check turn, a second reading and full answers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from textwrap import indent

from skillrag.loop.prompts import v1
from skillrag.model.requests import Request
from skillrag.trace import Message, Passage

# Offered "numbered steps", SmolLM3 numbers even a single sentence.
_FULL = (
    "Answer the question{source}, briefly but completely, in plain sentences. If it asks how to do "
    "something, give the code or the steps."
)
_FULL_TOKENS = 256


def _full_answer(question: str, passages: Sequence[Passage], findings: Iterable[str]) -> Request:
    parts = [_FULL.format(source=" from the passages" if passages else "")]
    parts += ["Passages:\n" + "\n".join(map(_passage_block, passages))] if passages else []
    parts += [f"Found so far: {found}"] if (found := " ".join(findings)) else []
    task = "\n\n".join([*parts, f"Question: {question}"])
    return Request((Message("user", task),), max_tokens=_FULL_TOKENS)


def _passage_block(passage: Passage) -> str:
    # Indented, so that code keeps its lines and none can pose as the prompt's own "Question:".
    title = " ".join(passage.title.split())
    return f"- [{title}]\n{indent(passage.text, '  ')}"


PROMPTS = replace(
    v1.PROMPTS,
    answer_id="v2",
    skills_id="v2",
    check="Is that answer correct and backed by the passages? Reply Yes or No.",
    reread="Read the passages again. Copy, word for word, only the one or two sentences that are "
    "needed to answer the question.",
    full_answer=_full_answer,
)
