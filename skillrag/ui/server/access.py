"""What those at the page may reach. The tabs that visitors get open data only through this."""

import math

from skillrag.corpus import store
from skillrag.corpus.collection import Collection
from skillrag.errors import one_line
from skillrag.retrieval.registry import RETRIEVERS
from skillrag.settings import MAX_K, MAX_ROUNDS, Settings
from skillrag.study.store import Study, study_names


class Access:
    """The owner's, which is to everything in the home. `Published` narrows it for visitors."""

    public = False
    max_k, max_rounds, run_seconds = MAX_K, MAX_ROUNDS, math.inf
    retrievers = tuple(RETRIEVERS)
    reranks = True

    def collection_names(self) -> list[str]:
        return store.collection_names()

    def study_names(self) -> list[str]:
        return study_names()

    def collection(self, name: str) -> Collection:
        return store.open_collection(name)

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
