"""Indexing documents and measuring retrieval. Neither loads a language model."""

from pathlib import Path

from skillrag.api.arguments import Questions, questions_from, searched, warning
from skillrag.api.results import Recall
from skillrag.corpus import store
from skillrag.diagnosis import recall as recalling
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.marks import with_marks
from skillrag.tasks import progress_bar


def index(
    *paths: str | Path, name: str, chunk_size: int | None = None, chunk_overlap: int | None = None
) -> int:
    """Build or update a collection, which remembers its chunking. Returns its passages' count."""
    files = [Path(path) for path in paths]
    with warning() as notices:
        indexed = store.index(files, name, chunk_size=chunk_size, chunk_overlap=chunk_overlap)
        notices += [f"Skipped {it.file}: {it.why}" for it in indexed.skipped]
        notices += indexed.warnings
    return indexed.passages


def recall(
    questions: Questions,
    *,
    collection: str = STARTER,
    retriever: object = None,
    k: int | None = None,
    settings: Settings | None = None,
) -> Recall:
    """How much of the questions' known support is in the top `k`, by default `settings.k`."""
    passages, settings = searched(collection, retriever, settings)
    k = settings.k if k is None else k
    if not isinstance(k, int) or k < 1:
        raise SkillRagError(f"k must be a whole number above zero, not {k!r}.")
    with warning() as notices, progress_bar() as report:
        asked = with_marks(questions_from(questions, notices), passages.name)
        asked = passages.with_sources_as_support(asked)
        found = recalling.recall(passages, asked, k, settings, report)
        notices += filter(None, [found.notice])
    texts = {question.id: question.question for question in asked}
    return Recall(
        _rows=[
            {"id": id_, "question": texts[id_], "recall": it} for id_, it in found.found.items()
        ],
        recall=found.recall.value,
        interval=(found.recall.low, found.recall.high),
        missed=[id_ for id_, share in found.found.items() if share < 1],
    )
