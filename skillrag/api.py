"""The Python API."""

import warnings
from pathlib import Path

from skillrag.corpus import store
from skillrag.errors import SkillRagError
from skillrag.loop.events import Finished
from skillrag.loop.runtime import Runtime
from skillrag.retrieval.language import language_notices
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.trace import Trace

__all__ = ["Settings", "SkillRag", "SkillRagError", "Trace", "index"]


class SkillRag:
    """A loaded model. Without arguments it is the default for this hardware."""

    def __init__(self, model: str | None = None, *, precision: str | None = None) -> None:
        self._runtime = Runtime.load(model, precision)
        for notice in self._runtime.notices:
            warnings.warn(notice, stacklevel=2)

    def ask(
        self,
        question: str,
        *,
        collection: str = STARTER,
        method: str = "skill",
        settings: Settings | None = None,
    ) -> Trace:
        passages, settings = store.open_collection(collection), settings or Settings()
        for notice in language_notices(passages, settings, self._runtime.model.info.name):
            warnings.warn(notice, stacklevel=2)
        events = self._runtime.ask(question, passages, method, settings)
        (trace,) = [event.trace for event in events if isinstance(event, Finished)]
        return trace


def index(
    *paths: str | Path, name: str, chunk_size: int | None = None, chunk_overlap: int | None = None
) -> int:
    """Build or update a collection, which remembers its chunking. Returns its passages' count."""
    files = [Path(path) for path in paths]
    indexed = store.index(files, name, chunk_size=chunk_size, chunk_overlap=chunk_overlap)
    for problem in [f"Skipped {s.file}: {s.why}" for s in indexed.skipped] + [*indexed.warnings]:
        warnings.warn(problem, stacklevel=2)
    return indexed.passages
