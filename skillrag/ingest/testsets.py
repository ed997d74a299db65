"""Telling a test set from documents, and LlamaIndex's sets, which hold no list of questions."""

from functools import lru_cache
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.ingest import fields as names
from skillrag.ingest.record import Record, folded

_GRADED = (*names.SUPPORT, *names.GOLD_ANSWERS, *names.CONTEXTS, *names.CONTEXT_IDS, "contexts")


class QuestionsNotPassages(SkillRagError):
    """Indexed beside the documents, a test set would hand the model its answers."""

    def __init__(self) -> None:
        super().__init__("it holds questions for a study, not passages.")


def is_test_set(fields: dict[str, Any]) -> bool:
    """Whether a record is a test question, or wraps a list of them."""
    if _is_question(tuple(fields)) or _is_llama_index(fields):
        return True
    return any(
        type(items) is list and items and type(items[0]) is dict and _is_question(tuple(items[0]))
        for items in fields.values()
    ) and not Record("", fields).key(names.TEXT)


def llama_index_questions(record: Record) -> list[Record]:
    """Its ids name the nodes of one run of its splitter, so support is given by their text."""
    if not _is_llama_index(record.fields):
        return []
    queries, corpus, relevant, responses = (
        value if isinstance(value := record.fields.get(key), dict) else {}
        for key in ("queries", "corpus", "relevant_docs", "responses")
    )
    questions = []
    for id_, query in queries.items():
        place = f"query {id_}"
        nodes = Record(place, {"nodes": relevant.get(id_)}).texts(("nodes",))
        fields = {"id": id_, "question": query, "answers": responses.get(id_)}
        contexts = [corpus.get(node, node) for node in nodes]
        questions.append(Record(place, fields | {"reference_contexts": contexts}))
    return questions


@lru_cache(maxsize=64)
def _is_question(keys: tuple[str, ...]) -> bool:
    """Told from a row of an FAQ, which has one answer and no support, and from a passage."""
    found = set(map(folded, keys))
    if not found.isdisjoint(names.TEXT) and not found.isdisjoint(names.PASSAGE_ID):
        return False
    is_graded = not found.isdisjoint(_GRADED) or found >= {"userinput", "reference"}
    return is_graded and not found.isdisjoint(names.QUESTION)


def _is_llama_index(fields: dict[str, Any]) -> bool:
    return type(fields.get("queries")) is dict and (
        "relevant_docs" in fields or "responses" in fields
    )
