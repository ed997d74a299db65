"""Logs with one row an answer: plain tables, Ragas, DeepEval, RAGChecker and FlashRAG."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from skillrag.ingest.cleaning import cleaned
from skillrag.ingest.logs import names, payloads
from skillrag.ingest.logs.answers import LoggedAnswer, Retrieval
from skillrag.ingest.question_support import support_of
from skillrag.ingest.record import Record, folded
from skillrag.trace import Passage

_NUMBERED_PASSAGE = re.compile(r"(?:retrieved)?(?:passage|context|chunk|document|doc)\d+")
_DEEPEST = 2
_WRITER_CHARACTERS = 80

Columns = dict[str, tuple[str, ...]]
"""For each of our fields that a row has, the columns that hold it. Only passages take several."""


def flattened(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """With the fields of nested objects too, under names such as `output.pred`."""
    flat = {f"{prefix}{key}": value for key, value in fields.items()}
    for key, value in list(flat.items()):
        if isinstance(value, dict) and key.count(".") < _DEEPEST:
            flat |= flattened(value, f"{key}.")
    return flat


@lru_cache(maxsize=256)
def columns_of(keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> Columns:
    """`chosen` pairs fields with the columns that the user named. A blank column reads none."""
    found: Columns = {field: () for field, _ in chosen}
    for field, column in chosen:
        same = [key for key in keys if key == column]
        alike = [key for key in keys if column and folded(key) == folded(column)]
        found[field] += tuple((same or alike)[:1])
    for field, wanted in (names.FIELDS | {"passage ids": names.PASSAGE_IDS}).items():
        if field not in found:
            free = [key for key in keys if not any(key in taken for taken in found.values())]
            found[field] = _named(free, wanted, field)
    numbered = tuple(key for key in keys if _NUMBERED_PASSAGE.fullmatch(folded(key)))
    if "passages" not in dict(chosen):
        found["passages"] = found["passages"] or numbered
    # Beside a `response` or a `prediction`, `answer` is what should have been said.
    if not found["reference"] and "reference" not in dict(chosen):
        rest = [key for key in keys if key not in found["answer"]]
        found["reference"] = tuple(key for key in rest if folded(key) == "answer")[:1]
    return {field: columns for field, columns in found.items() if columns}


def _named(keys: list[str], wanted: tuple[str, ...], field: str) -> tuple[str, ...]:
    outer = {folded(key): key for key in reversed(keys) if key[:1] != "_"}
    inner = {
        folded(last): key
        for key in reversed(keys)
        for parent, _, last in [key.rpartition(".")]
        if parent and field not in ("id", "kind")
        # `expected.answer` is not what the system answered.
        if folded(parent) not in names.REFERENCE
    }
    return tuple(known[name] for known in (outer, inner) for name in wanted if name in known)[:1]


def row_answer(record: Record, columns: Columns) -> LoggedAnswer:
    """`record` has its fields flattened."""

    def value(field: str) -> Any:
        return record.fields[columns[field][0]] if field in columns else None

    def alone(field: str, name: str) -> Record:
        return Record(record.place, {name: value(field)}, in_table=True)

    asked = _structured(value("question"))
    question, before = payloads.question_in(asked)
    answer = payloads.answer_in(_structured(value("answer")) if "answer" in columns else [])
    if "answer" not in columns and payloads.turns_in(asked):
        answer = payloads.answer_in(asked)
    references = (
        alone("reference", "reference").items(("reference",))
        if record.in_table
        else _as_list(value("reference"))
    )
    is_text = any(
        folded(key).endswith(("context", "contexts")) for key in columns.get("support", ())
    )
    writer = payloads.text_in(value("writer"))
    return LoggedAnswer(
        place=record.place,
        id=payloads.text_in(value("id")),
        question=" ".join(question.split()),
        retrievals=(Retrieval("", _passages(record, columns)),),
        answer=answer,
        references=_distinct(payloads.text_in(it, names.ANSWER) for it in references),
        support=_distinct(
            map(
                cleaned,
                support_of(alone("support", "reference_contexts" if is_text else "support")),
            )
        ),
        kind=payloads.text_in(value("kind")),
        history=payloads.history_in(value("history")) or before,
        # A column named `system` may hold the system prompt.
        writer=writer if len(writer) <= _WRITER_CHARACTERS else "",
        session=payloads.text_in(value("session")),
    )


def turn_rows(record: Record) -> Iterator[Record]:
    """DeepEval's conversations: a row for each of the assistant's turns that had passages."""
    turns = record.fields["turns"]
    for at, turn in enumerate(turns):
        if (passages := payloads.member(turn, names.PASSAGES)) is not None:
            fields = {"messages": turns[: at + 1], "passages": passages}
            yield Record(f"{record.place}, turn {at + 1}", fields)


def _passages(record: Record, columns: Columns) -> tuple[Passage, ...]:
    found: list[Passage] = []
    for column in columns.get("passages", ()):
        value = payloads.decoded(record.fields[column])
        if isinstance(value, list) and ... in value:
            raise record.error(
                f"has a list for {column!r} that was cut short with '...' when it was saved: "
                "save it as JSON Lines."
            )
        passages = list(payloads.passages_in(value))
        if isinstance(value, dict) and not passages:
            passages = [
                replace(it, id=str(id_)) for id_ in value for it in payloads.passages_in(value[id_])
            ]
        if not passages and any(it and not isinstance(it, str | float) for it in _as_list(value)):
            raise record.error(f"has no text that can be read as passages in {column!r}.")
        found += passages
    listed = (record.items((folded(it),), "|;\n") for it in columns.get("passage ids", ()))
    ids = [id_ for items in listed for it in items if (id_ := payloads.text_in(it))]
    if ids and len(found) in (0, len(ids)):
        found = found or [Passage("", "", "")] * len(ids)
        return tuple(replace(passage, id=id_) for passage, id_ in zip(found, ids, strict=True))
    return tuple(found)


def _structured(value: Any) -> Any:
    """A text is taken for JSON only if it spells messages: an answer may well be JSON itself."""
    if isinstance(value, str) and value.startswith("[{"):
        return turns if payloads.turns_in(turns := payloads.decoded(value)) else value
    return value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _distinct(texts: Iterator[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
