"""A question's support, wherever its file keeps it."""

import re

from skillrag.ingest import fields
from skillrag.ingest.record import Names, Record, as_text

_SEPARATORS = "|;\n"
_HOP = re.compile(r"\A<\d+-hop>\s*")
# Not JSON, in which data sets come: `hotpot_dev.json` says where a question is from.
_DOCUMENT = re.compile(
    r"\w\.(?:pdf|docx?|pptx|xls[xm]|md|mdx|markdown|txt|text|rst|x?html?|ipynb)(?:\.gz)?(?![\w.])",
    re.IGNORECASE,
)
_FEWEST_CONTEXT_BYTES = 30


def support_of(record: Record) -> list[str]:
    """Each piece is needed. Within one, ` OR ` parts alternatives, as does a list in the list."""
    return (
        _pieces(record, fields.SUPPORT, _SEPARATORS)
        or _contexts(record)
        or _pieces(record, fields.CONTEXT_IDS, _SEPARATORS)
        or _source_files(record)
    )


def _pieces(record: Record, names: Names, separators: str) -> list[str]:
    pieces = []
    for item in record.items(names, separators):
        choices = item if isinstance(item, list) else [item]
        if any(isinstance(choice, list | dict) for choice in choices):
            raise record.error(f"needs a text or a list of texts for {record.key(names)!r}.")
        pieces.append(" OR ".join(filter(None, (as_text(each).strip() for each in choices))))
    return list(filter(None, pieces))


def _contexts(record: Record) -> list[str]:
    found = _pieces(record, fields.CONTEXTS, "")
    has_own_answer = record.key(fields.GOLD_ANSWERS) and record.get(("answer",))
    if not (found or has_own_answer or record.get(fields.PREDICTION)):
        loose = _texts(record, fields.LOOSE_CONTEXTS, "")
        found = [text for text in loose if len(text.encode()) >= _FEWEST_CONTEXT_BYTES]
    # Ragas labels the contexts of a multi-hop question.
    return [_HOP.sub("", text) for text in found]


def _source_files(record: Record) -> list[str]:
    """`source` may instead name a data set or a topic, which is no support."""
    sources = _texts(record, fields.SOURCE_FILES, _SEPARATORS)
    is_answerable = record.text(fields.KIND).lower() != "unanswerable"
    return sources if is_answerable and any(map(_DOCUMENT.search, sources)) else []


def _texts(record: Record, names: Names, separators: str) -> list[str]:
    """Other tools keep objects under these names too, which are passed over."""
    return [item for item in record.items(names, separators) if isinstance(item, str)]
