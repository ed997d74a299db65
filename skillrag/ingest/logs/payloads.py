"""Text, turns and passages, out of the objects that frameworks wrap them in."""

import ast
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from skillrag.ingest import fields
from skillrag.ingest.cell_lists import listed
from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.fields import spelled
from skillrag.ingest.logs import names
from skillrag.ingest.record import Names, as_text, folded
from skillrag.trace import Message, Passage

_WRAPPERS = spelled("kwargs data message node document payload source inputs outputs args")
_CONTENT = spelled("content text parts value")
_TEXT = fields.TEXT + spelled("snippet chunk chunk_text excerpt")
_LISTS = names.PASSAGES + spelled("results result hits matches nodes points output items")
_ORIGIN = spelled("source url file_name file_path")
_SCORE = spelled("score relevance_score similarity")
_USERS = ("user", "human", "humanmessage")
_ASSISTANTS = ("assistant", "ai", "aimessage", "bot", "model", "agent", "chatbot")
# LangChain's documents, as `str` and as `repr` write them.
_PRINTED = re.compile(r"page_content='(.*?)'(?: metadata=\{.*\})?", re.DOTALL)
_REPRESENTED = re.compile(r"""page_content=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", re.DOTALL)


def decoded(value: Any) -> Any:
    """The list or object that a text spells in JSON or Python. Any other value stays as it is."""
    if not isinstance(value, str) or (text := value.strip())[:1] not in ("[", "{", "a"):
        return value
    if text[0] == "{" and text[-1] == "}":
        items = listed(f"[{text}]", "")
        return items[0] if len(items) == 1 and isinstance(items[0], dict) else value
    return value if (items := listed(text, "")) == [text] else items


def unquoted(value: Any) -> Any:
    """A span's payload, which Langfuse may have written as JSON once or twice over."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            value = json.loads(value)
    return decoded(value)


def member(value: Any, wanted: Names) -> Any:
    """The first of these fields that the object has filled."""
    if not isinstance(value, dict):
        return None
    held = {folded(str(key)): it for key, it in value.items() if it is not None and it != ""}
    return next((held[name] for name in wanted if name in held), None)


def text_in(value: Any, wanted: Names = ()) -> str:
    """A value's text. In an object, that of its `wanted` field, or else of its content."""
    if isinstance(value, list):
        return "\n".join(filter(None, (text_in(item, wanted) for item in value)))
    if not isinstance(value, dict):
        return cleaned(as_text(value))
    inner = (member(value, group) for group in (wanted, _CONTENT, _WRAPPERS))
    return next(filter(None, (text_in(it, wanted) for it in inner)), "")


def question_in(value: Any) -> tuple[str, tuple[Message, ...]]:
    """The question in an input, and the turns before it."""
    if turns := turns_in(value):
        asked = max((n for n, turn in enumerate(turns) if turn.role == "user"), default=None)
        return ("", ()) if asked is None else (turns[asked].content, turns[:asked])
    if isinstance(value, list) and value:
        return question_in(value[0])
    inner = member(value, (*names.QUESTION, "message")) or member(value, _WRAPPERS)
    question, before = question_in(inner) if inner else (text_in(value), ())
    return question, before or history_in(member(value, names.HISTORY))


def answer_in(value: Any) -> str:
    """The answer in an output."""
    if turns := turns_in(value) or turns_in(member(value, ("messages", "choices", "generations"))):
        return turns[-1].content if turns[-1].role == "assistant" else ""
    return text_in(value, names.ANSWER)


def turns_in(value: Any) -> tuple[Message, ...]:
    """The user's and the assistant's turns, if this is a list of messages that name their role."""
    if not isinstance(value, list):
        return ()
    turns: list[Message] = []
    for item in value:
        if isinstance(item, list) and not (len(item) == 2 and isinstance(item[0], str)):
            turns += turns_in(item)
        elif (role := role_of(item)) in _USERS + _ASSISTANTS:
            text = text_in(item[1] if isinstance(item, list) else item)
            turns += [Message("user" if role in _USERS else "assistant", text)] * bool(text)
    return tuple(turns)


def role_of(message: Any) -> str:
    if isinstance(message, list):
        return folded(str(message[0]))
    if not isinstance(message, dict):
        return ""
    if isinstance(path := message.get("id"), list) and path:
        # LangChain writes a message's class as its id.
        return folded(str(path[-1]))
    said = member(message, ("role", "speaker", "from"))
    return role_of(message.get("message")) or folded(str(said or message.get("type") or ""))


def history_in(value: Any) -> tuple[Message, ...]:
    """Messages, or else texts or pairs that take turns, the user first."""
    if turns := turns_in(value := decoded(value)):
        return turns
    texts: list[str] = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            item = [member(item, names.QUESTION + _USERS), member(item, names.ANSWER + _ASSISTANTS)]
        texts += map(text_in, item if isinstance(item, list) else [item])
    return tuple(Message("assistant" if n % 2 else "user", it) for n, it in enumerate(texts) if it)


def passages_in(value: Any) -> Iterator[Passage]:
    """One has no id where the log gives none, and no text where the log gives only its id."""
    if isinstance(value := decoded(value), list):
        for item in value:
            yield from passages_in(item)
    elif isinstance(value, dict):
        yield from _described(value)
    elif isinstance(value, str):
        yield from (Passage("", "", text) for it in _documents(value) if (text := cleaned(it)))


def _described(value: dict[Any, Any]) -> Iterator[Passage]:
    metadata = decoded(member(value, ("metadata", "meta")))

    def told(wanted: Names) -> str:
        found = (member(each, (name,)) for each in (value, metadata) for name in wanted)
        return next((text_in(it) for it in found if isinstance(it, str | int | float)), "")

    inner = (member(value, group) for group in (_TEXT, _LISTS))
    nested = [it for name in _WRAPPERS if isinstance(it := member(value, (name,)), dict | list)]
    bodies = [*inner, *nested, member(metadata, _TEXT), member(value, ("document",))]
    found = next(filter(None, (list(passages_in(body)) for body in bodies)), [])
    if found[1:]:
        title, source = told(fields.TITLE), told(_ORIGIN)
        yield from (
            replace(it, title=it.title or title, source=it.source or source) for it in found
        )
    elif found or told(fields.PASSAGE_ID):
        passage = found[0] if found else Passage("", "", "")
        yield replace(
            passage,
            id=passage.id or told(fields.PASSAGE_ID),
            title=passage.title or told(fields.TITLE),
            source=passage.source or told(_ORIGIN),
            score=passage.score or _number(told(_SCORE)),
        )


def _documents(text: str) -> list[str]:
    if text.startswith(("[Document(", "Document(")):
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(it) for it in _REPRESENTED.findall(text)] or [text]
    return [printed[1] if (printed := _PRINTED.fullmatch(text)) else text]


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return round(number, 4)
    return 0.0
