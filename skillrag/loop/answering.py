"""Getting an answer from the model, and parsing its reply."""

import re
from dataclasses import replace

from skillrag.loop.program import Program
from skillrag.model.requests import Reply, Request

_MARKER = re.compile(r"\banswer[*_ ]*[:：]", re.IGNORECASE)
_STATED = re.compile(r"\bthe answer is (?!in (?:the )?passage)(.+)", re.IGNORECASE)
_BOLD = re.compile(r"(`[^`]+`)|\*\*")
_ITALIC = re.compile(r"^_+\s+|^_$|^_([^_].*)_$")
_MAX_ANSWER_TOKENS = 20


def answer(request: Request) -> Program[Reply]:
    """The reply to an answer prompt. One with no whole answer is brought to one."""
    reply: Reply = yield request
    cut_short = len(reply.tokens) == request.max_tokens and not reply.text.endswith("\n")
    if _MARKER.search(reply.text) and parse_answer(reply.text) and not cut_short:
        return reply
    # Otherwise a ramble would be scored as the answer, and length alone would earn ACC.
    so_far = _MARKER.split(reply.text)[0].rstrip(" \n*") + "\nAnswer:"
    ending: Reply = yield Request(
        request.messages, request.opening + so_far, _MAX_ANSWER_TOKENS, until=r"\w.*\n"
    )
    return replace(reply, text=so_far).followed_by(ending)


def reasoning_of(text: str) -> str:
    """What a reply says before its answer, on one line."""
    return " ".join(_MARKER.split(text)[0].strip(" \n*").split())


def parse_answer(text: str) -> str:
    """The short answer in a reply, without reasoning or Markdown."""
    *reasoning, rest = _MARKER.split(text)
    lines = [line for line in map(_plain, rest.splitlines()) if line]
    if reasoning:
        return lines[0] if lines else ""
    if stated := _STATED.search(text):
        return _plain(stated.group(1))
    return lines[-1] if lines else ""


def _plain(line: str) -> str:
    """Without emphasis. Code keeps its stars and underscores, as in `**kwargs` and __name__."""
    line = _ITALIC.sub(r"\1", _BOLD.sub(r"\1", line).strip(" \t\r*"))
    return (line if "`" in line.strip("`") else line.strip("`")).strip()
