"""What those at the page may reach. The tabs that visitors get open data only through this."""

import math

from skillrag.corpus import store
from skillrag.corpus.collection import Collection
from skillrag.corpus.external import ExternalCollection
from skillrag.errors import one_line
from skillrag.retrieval.registry import RETRIEVERS
from skillrag.settings import MAX_K, MAX_ROUNDS, Settings
from skillrag.storage.home import STARTER
from skillrag.study.store import Study, study_names


class Access:
    """The owner's, which is to everything in the home. `Published` narrows it for visitors."""

    public = False
    max_k, max_rounds, run_seconds = MAX_K, MAX_ROUNDS, math.inf
    retrievers = tuple(RETRIEVERS)
    reranks = True

    def __init__(self, external: ExternalCollection | None = None) -> None:
        self.external = external
        """The owner's own retriever, from the command line. Its name is empty."""

    @property
    def default_collection(self) -> str:
        return "" if self.external else STARTER

    def collection_names(self) -> list[str]:
        return [*([""] if self.external else []), *store.collection_names()]

    def study_names(self) -> list[str]:
        return study_names()

    def collection(self, name: str) -> Collection:
        return self.external if self.external and not name else store.open_collection(name)

    def collection_for(self, name: str, settings: Settings) -> Collection:
        """The collection, if it may be searched with these settings."""
        return self.collection(name)

    def study(self, name: str) -> Study:
        return Study.open(name)

    def may_show(self, message: str) -> bool:
        return True

    def explain(self, error: BaseException) -> str:
        """The error as the page shows it."""
        return one_line(error)
