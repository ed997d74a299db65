"""Benchmarks in their publishers' own layouts, where a record holds questions and passages.

`index` and `study` both read such a record here, so its support ids are its passages' ids.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from skillrag.ingest.record import Record, as_text
from skillrag.trace import Passage

Fields = dict[str, Any]


@dataclass(frozen=True)
class Example:
    questions: list[Fields]
    """In the fields of a plain question file."""
    passages: list[Passage]


def published(record: Record) -> Example | None:
    """What the record holds, if it is in a publisher's layout."""
    layout = None if record.in_table else _layout(record.fields)
    if not layout:
        return None
    name, read = layout
    try:
        return read(record.fields)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        problem = f"no {error}" if isinstance(error, KeyError) else error
        raise record.error(f"looks like {name} but breaks its layout ({problem}).") from error


def is_published(fields: Fields) -> bool:
    return _layout(fields) is not None


def content_id(*parts: str) -> str:
    """An id that stays the same for as long as the text does, wherever the text stands."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _layout(fields: Fields) -> tuple[str, Callable[[Fields], Example]] | None:
    context, paragraph = fields.get("context"), _first(fields.get("paragraphs"))
    if "positive_ctxs" in fields:
        return "DPR", _dpr
    if "positive_passages" in fields and "query" in fields:
        return "Tevatron's DPR", _tevatron
    if isinstance(paragraph, dict) and "paragraph_text" in paragraph:
        return "MuSiQue", _musique
    if isinstance(paragraph, dict) and "qas" in paragraph:
        return "SQuAD", _squad
    if "question" not in fields:
        return None
    if isinstance(_first(context), list) or (isinstance(context, dict) and "sentences" in context):
        return "HotpotQA or 2Wiki", _hotpot
    if isinstance(context, str) and isinstance(fields.get("answers"), dict):
        return "SQuAD", _flat_squad
    return None


def _hotpot(fields: Fields) -> Example:
    context, facts = fields["context"], fields.get("supporting_facts") or []
    # The Hub's copies hold columns where the originals hold pairs.
    if isinstance(context, dict):
        context = zip(context["title"], context["sentences"], strict=True)
    titles = facts["title"] if isinstance(facts, dict) else [title for title, _ in facts]
    passages = [_passage(title, " ".join(sentences)) for title, sentences in context]
    ids = {passage.title: passage.id for passage in passages}
    # Support that the context lacks, as in the fullwiki files, still counts against recall.
    support = [ids.get(as_text(title).strip(), title) for title in titles]
    return Example([_question(fields, [fields.get("answer")], support)], passages)


def _musique(fields: Fields) -> Example:
    paragraphs = fields["paragraphs"]
    passages = [_passage(entry["title"], entry["paragraph_text"]) for entry in paragraphs]
    support = [
        passage.id
        for passage, entry in zip(passages, paragraphs, strict=True)
        if entry.get("is_supporting")
    ]
    question = _question(fields, [fields.get("answer"), *fields.get("answer_aliases", [])], support)
    if fields.get("answerable") is False:
        # The full release gives a question and its unanswerable twin one id.
        question = _unanswerable(question) | {"id": f"{fields['id']}-unanswerable"}
    return Example([question], passages)


def _dpr(fields: Fields) -> Example:
    positive, *others = (
        [_dpr_passage(entry) for entry in fields.get(key) or []]
        for key in ("positive_ctxs", "negative_ctxs", "hard_negative_ctxs")
    )
    # Any one positive holds the answer, while support lists what is all needed. DPR itself
    # trains on the first.
    support = [passage.id for passage in positive[:1]]
    passages = [*positive, *others[0], *others[1]]
    return Example([_question(fields, fields.get("answers"), support)], passages)


def _tevatron(fields: Fields) -> Example:
    return _dpr(
        {
            "id": fields.get("query_id"),
            "question": fields["query"],
            "answers": fields.get("answers"),
            "positive_ctxs": fields["positive_passages"],
            "hard_negative_ctxs": fields.get("negative_passages"),
        }
    )


def _dpr_passage(entry: Fields) -> Passage:
    passage = _passage(entry.get("title"), entry["text"])
    id_ = entry.get("passage_id", entry.get("psg_id", entry.get("docid")))
    return replace(passage, id=as_text(id_) or passage.id)


def _squad(article: Fields) -> Example:
    example = Example([], [])
    for paragraph in article["paragraphs"]:
        passage = _passage(as_text(article.get("title")).replace("_", " "), paragraph["context"])
        example.passages.append(passage)
        example.questions.extend(_squad_questions(paragraph["qas"], passage))
    return example


def _flat_squad(fields: Fields) -> Example:
    entry = fields | {"answers": [{"text": text} for text in fields["answers"]["text"]]}
    entry["is_impossible"] = not entry["answers"]
    paragraph = {"context": fields["context"], "qas": [entry]}
    return _squad({"title": fields.get("title"), "paragraphs": [paragraph]})


def _squad_questions(entries: list[Fields], passage: Passage) -> Iterator[Fields]:
    for entry in entries:
        answers = [answer["text"] for answer in entry.get("answers", [])]
        question = _question(entry, answers, [passage.id])
        yield _unanswerable(question) if entry.get("is_impossible") else question


def _passage(title: object, text: object) -> Passage:
    heading, body = as_text(title).strip(), " ".join(as_text(text).split())
    return Passage(content_id(heading, body), heading, body)


def _question(fields: Fields, answers: object, support: list[str]) -> Fields:
    return {
        "id": fields.get("_id", fields.get("id")),
        "question": fields["question"],
        "answers": answers,
        "support": support,
        "kind": fields.get("kind"),
        "source": fields.get("source"),
    }


def _unanswerable(question: Fields) -> Fields:
    return question | {"answers": [], "support": [], "kind": "unanswerable"}


def _first(value: object) -> object:
    return value[0] if isinstance(value, list) and value else None
