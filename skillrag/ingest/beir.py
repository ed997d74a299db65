"""BEIR's layout: `queries.jsonl`, with their support in `qrels/<split>.tsv`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from skillrag.errors import SkillRagError
from skillrag.ingest.fields import ANSWERS, QUESTION, QUESTION_ID, TEXT, TITLE
from skillrag.ingest.opening import naming, plain_name
from skillrag.ingest.record import Record
from skillrag.ingest.records import read_records

_QUERY, _PASSAGE, _SCORE = ("queryid",), ("corpusid",), ("score",)
_SPLITS = ("test", "dev", "train")


def is_beir_questions(path: Path, first: Record) -> bool:
    """Whether the file is queries or qrels. A query alone looks just like a passage."""
    if _is_qrel(first):
        return True
    is_bare = first.key(TEXT) and not (first.key(TITLE) or first.key(QUESTION))
    is_named = "queries" in plain_name(path).stem.lower()
    return bool(is_bare and is_named and ("_id" in first.fields or _qrels_beside(path)))


def queries_in(folder: Path) -> Path | None:
    return next(iter(sorted(folder.glob("queries.json*"))), None)


def beir_questions(path: Path, first: Record, warn: Callable[[str], None]) -> Iterator[Record]:
    """Given qrels, that split. Given queries, the test split, or else the one that is there."""
    if _is_qrel(first):
        qrels, queries = [path], queries_in(path.parent) or queries_in(path.resolve().parents[1])
    else:
        qrels, queries = _qrels_beside(path), path
    if not queries:
        raise SkillRagError("it holds BEIR's qrels, and there is no queries.jsonl near it.")
    support, left_out = _support(qrels[0]) if qrels else {}, 0
    for record in read_records(queries, [TEXT, QUESTION_ID]):
        id_, about = record.text(QUESTION_ID), record.get(("metadata",))
        answers = Record(record.place, about).get(ANSWERS) if isinstance(about, dict) else None
        if qrels and id_ not in support:
            left_out += 1
            continue
        fields = {"id": id_, "question": record.get(TEXT), "answers": answers}
        yield Record(record.place, fields | {"support": support.get(id_)})
    if not qrels:
        warn("no qrels were found beside it, so its questions have no support.")
    elif left_out:
        others = " For another split, give its qrels file." * bool(qrels[1:])
        warn(f"queries that {qrels[0].name} does not list were left out: {left_out:,}.{others}")


def _qrels_beside(queries: Path) -> list[Path]:
    found = []
    for pattern in ("qrels/*", "*qrels*.*", *(f"{split}.tsv*" for split in _SPLITS)):
        for path in sorted(queries.parent.glob(pattern)):
            with suppress(SkillRagError, StopIteration):
                if _is_qrel(next(_qrel_records(path))):
                    found.append(path)
    return sorted(found, key=lambda path: [split not in path.name for split in _SPLITS])


def _support(qrels: Path) -> dict[str, list[str]]:
    support: dict[str, list[str]] = {}
    with naming(Path(qrels.name)):
        for record in _qrel_records(qrels):
            try:
                score = float(record.text(_SCORE) or 1)
            except ValueError as error:
                raise record.error("has a score that is not a number.") from error
            # A score of 0 says that the passage was judged, and is not relevant.
            relevant = support.setdefault(record.text(_QUERY), [])
            relevant += [record.text(_PASSAGE)] * (score > 0)
    return support


def _qrel_records(path: Path) -> Iterator[Record]:
    return read_records(path, [_QUERY, _PASSAGE], _SCORE)


def _is_qrel(record: Record) -> bool:
    return bool(record.key(_QUERY) and record.key(_PASSAGE))
