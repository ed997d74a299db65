"""Spans as OTLP JSON, Phoenix, Langfuse and LangSmith write them."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any

from skillrag.ingest.logs import names
from skillrag.ingest.logs.payloads import (
    answer_in,
    decoded,
    member,
    passages_in,
    question_in,
    text_in,
    unquoted,
)
from skillrag.ingest.logs.spans import Kind, Span
from skillrag.ingest.record import folded

COLUMNS = ("contextspanid", "contexttraceid", "spankind", "parentid", "traceid", "starttime")
"""Some of the headings of a table of spans."""

_KINDS: dict[str, Kind] = {
    "retriever": "retriever",
    "retrieval": "retriever",
    "reranker": "reranker",
    "llm": "llm",
    "generation": "llm",
    "chat": "llm",
    "textcompletion": "llm",
    "generatecontent": "llm",
}
_SEARCHING = re.compile(r"retriev|search|look.?up|vector|knowledge|docs", re.IGNORECASE)
_BASE64_ID = re.compile(r"[\w+/]{22}==")
_READ = ("input", "output", "retrieval", "reranker", "llm", "gen_ai", "session", "openinference")


def spans_in(fields: Mapping[str, Any]) -> list[Span] | None:
    """None unless the record is a span, or holds spans."""
    keys = set(map(folded, fields))
    if "resourcespans" in keys:
        return [_open_inference(span) for span in _otlp_spans(fields)]
    is_traced = "contextspanid" in keys or member(fields.get("context"), ("spanid",))
    if is_traced or keys >= {"spanid", "traceid", "attributes"}:
        return [_open_inference(fields)]
    if keys >= {"runtype", "inputs"}:
        return list(_langsmith(fields))
    if "observations" in keys or keys >= {"id", "timestamp", "input", "bookmarked"}:
        return _langfuse_trace(fields)
    if keys >= {"id", "traceid", "type", "starttime"}:
        return [_observation(fields)]
    return None


def _otlp_spans(fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for resource in _objects(member(fields, ("resourcespans",))):
        for scope in _objects(member(resource, ("scopespans", "instrumentationlibraryspans"))):
            yield from _objects(scope.get("spans"))


def _open_inference(fields: Mapping[str, Any]) -> Span:
    """With OpenInference's attributes, or OpenTelemetry's own for generative AI."""
    given = decoded(fields.get("attributes"))
    flat = dict(given) if isinstance(given, dict) else _otlp_pairs(given)
    flat |= {key.removeprefix("attributes."): it for key, it in fields.items() if "." in key}
    tree = _nested({key: it for key, it in flat.items() if key.startswith(_READ)})

    def attribute(*paths: str) -> Any:
        for path in paths:
            value: Any = tree
            for step in path.split("."):
                value = decoded(value)
                value = value.get(step) if isinstance(value, dict) else None
            if value:
                return _nested(decoded(value))
        return None

    def own(*wanted: str) -> str:
        return text_in(member(fields, wanted) or member(fields.get("context"), wanted))

    said = attribute("openinference.span.kind", "gen_ai.operation.name") or own("spankind")
    asked = attribute("gen_ai.retrieval.query.text", "reranker.query")
    documents = ("retrieval.documents", "gen_ai.retrieval.documents", "reranker.output_documents")
    return _span(
        trace=_hexadecimal(own("contexttraceid", "traceid")),
        id=own("contextspanid", "spanid"),
        parent=own("parentspanid", "parentid"),
        start=own("starttimeunixnano", "starttime"),
        kind=text_in(said),
        name=own("name"),
        given=asked or attribute("llm.input_messages", "gen_ai.input.messages", "input.value"),
        output=attribute("llm.output_messages", "gen_ai.output.messages", "output.value"),
        documents=attribute(*documents) or [],
        model=text_in(attribute("llm.model_name", "gen_ai.response.model", "gen_ai.request.model")),
        session=text_in(attribute("session.id", "gen_ai.conversation.id")),
    )


def _langfuse_trace(fields: Mapping[str, Any]) -> list[Span]:
    trace = inner if isinstance(inner := fields.get("trace"), dict) else fields
    id_ = text_in(trace.get("id"))
    root = _span(
        trace=id_,
        id=f"trace {id_}",
        parent="",
        start=text_in(trace.get("timestamp")),
        given=unquoted(trace.get("input")),
        output=unquoted(trace.get("output")),
        session=text_in(member(trace, names.SESSION)),
        reference=answer_in(unquoted(member({**fields, **trace}, names.REFERENCE))),
    )
    listed = _objects(fields.get("observations")) or _objects(trace.get("observations"))
    return [root, *(_observation(each, id_) for each in listed)]


def _observation(fields: Mapping[str, Any], trace: str = "") -> Span:
    trace = trace or text_in(member(fields, ("traceid",)))
    return _span(
        trace=trace,
        id=text_in(fields.get("id")),
        parent=text_in(member(fields, ("parentobservationid",))) or f"trace {trace}",
        start=text_in(member(fields, ("starttime",))),
        kind=text_in(fields.get("type")),
        name=text_in(fields.get("name")),
        given=unquoted(fields.get("input")),
        output=unquoted(fields.get("output")),
        model=text_in(member(fields, ("model", "providedmodelname"))),
        session=text_in(member(fields, names.SESSION)),
    )


def _langsmith(run: Mapping[str, Any], trace: str = "", parent: str = "") -> Iterator[Span]:
    id_, metadata = text_in(run.get("id")), member(decoded(run.get("extra")), ("metadata",))
    trace = trace or text_in(member(run, ("traceid",))) or id_
    yield _span(
        trace=trace,
        id=id_,
        parent=text_in(member(run, ("parentrunid",))) or parent,
        start=text_in(member(run, ("starttime",))),
        kind=text_in(member(run, ("runtype",))),
        name=text_in(run.get("name")),
        given=decoded(run.get("inputs")),
        output=decoded(run.get("outputs")),
        model=text_in(member(metadata, ("lsmodelname",))),
        session=text_in(member(metadata, names.SESSION)),
    )
    for child in _objects(member(run, ("childruns",))):
        yield from _langsmith(child, trace, id_)


def _span(
    *, given: Any, output: Any, kind: str = "", name: str = "", documents: Any = None, **known: Any
) -> Span:
    """Without a list of `documents`, a retriever's are in its output."""
    ours = _KINDS.get(folded(kind), "other")
    is_tool = folded(kind) in ("tool", "executetool")
    if (is_tool and member(given, ("query", "q"))) or (
        (is_tool or folded(kind) in ("span", "event")) and _SEARCHING.search(name)
    ):
        ours, documents = "search", None
    question, history = question_in(given)
    if ours in ("llm", "other"):
        # A span that returns passages has no answer among them.
        answer = answer_in(output) if ours == "llm" or not isinstance(output, list) else ""
        return Span(kind=ours, question=question, history=history, answer=answer, **known)
    passages = tuple(passages_in(output if documents is None else documents))
    return Span(kind=ours, question=question, passages=passages, **known)


def _otlp_pairs(pairs: Any) -> dict[str, Any]:
    return {str(pair.get("key")): _otlp_value(pair.get("value")) for pair in _objects(pairs)}


def _otlp_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if isinstance(array := member(value, ("arrayvalue",)), dict):
        return [_otlp_value(it) for it in _objects(array.get("values"))]
    if isinstance(pairs := member(value, ("kvlistvalue",)), dict):
        return _otlp_pairs(pairs.get("values"))
    return next((it for it in value.values() if it is not None), None)


def _nested(value: Any) -> Any:
    """`{"documents.0.content": …}` as `{"documents": [{"content": …}]}`."""
    if isinstance(value, list):
        return list(map(_nested, value))
    if not isinstance(value, dict):
        return value
    tree: dict[str, Any] = {}
    for key, inner in value.items():
        first, dot, rest = str(key).partition(".")
        if not dot:
            tree.setdefault(first, inner)
        elif isinstance(tree.setdefault(first, {}), dict):
            tree[first] = {**tree[first], rest: inner}
    if tree and all(map(str.isdecimal, tree)):
        return [_nested(tree[key]) for key in sorted(tree, key=int)]
    return {key: _nested(inner) for key, inner in tree.items()}


def _hexadecimal(id_: str) -> str:
    """Protobuf's JSON has ids in base64, and every tool shows them in hexadecimal."""
    return base64.b64decode(id_).hex() if _BASE64_ID.fullmatch(id_) else id_


def _objects(value: Any) -> list[dict[str, Any]]:
    value = decoded(value)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
