"""One of the runs that stand side by side."""

from dataclasses import dataclass

from skillrag.errors import SkillRagError
from skillrag.retrieval.collection import Collection
from skillrag.retrieval.store import open_collection
from skillrag.settings import Settings
from skillrag.study.tries import TRIES
from skillrag.trace import Fingerprint, Fork, Search, Trace
from skillrag.ui.timeline import Timeline
from skillrag.ui.trajectory.word_diff import Piece, word_diff

RUN_TITLES = {
    "none": "No retrieval",
    "single": "One retrieval",
    "wide": "Wide retrieval",
    "probing": "Probing-RAG",
    "skill": "Skill-RAG",
    **{run: f"Forced {skill}" for run, skill in TRIES.items()},
    "free": "Free diagnosis",
    "invented": "Invented skills",
}


@dataclass(eq=False)
class Lane:
    timeline: Timeline
    kind: str
    """The run's name in a study, or its method."""
    settings: Settings
    fork: Fork | None = None
    fingerprint: Fingerprint | None = None
    """None until a live run has begun."""
    digest: str = ""
    """Of the collection, as the run saw it."""
    run: str | None = None
    """Its name in a link; None while it is not stored."""
    number: int = 0
    """Tells forks apart."""
    running: bool = False
    stopped: bool = False
    warning: str | None = None

    @classmethod
    def of(cls, trace: Trace, run: str, digest: str, recorded: bool) -> "Lane":
        timeline = Timeline.of(trace, None, recorded)
        kind = run if recorded else trace.method
        return cls(timeline, kind, trace.settings, trace.fork, trace.fingerprint, digest, run)

    @property
    def key(self) -> str:
        return self.timeline.key

    @property
    def title(self) -> str:
        return f"Fork {self.number}" if self.fork else RUN_TITLES.get(self.kind, self.kind)

    @property
    def trace(self) -> Trace:
        if self.timeline.trace is None:
            raise SkillRagError("That run has not finished.")
        return self.timeline.trace

    def query_diff(self, search: Search) -> list[Piece]:
        """The search's query against the one before it; a first query is all the same."""
        before = search.query
        for earlier in self.timeline.searches:
            if earlier is search:
                break
            before = earlier.query or before
        return word_diff(before, search.query)

    def collection(self, name: str) -> tuple[Collection | None, str | None]:
        """The run's collection as it is now, and what has become of it since the run, if any."""
        try:
            collection = open_collection(name)
        except SkillRagError as error:
            return None, f"This run's collection is gone. {error}"
        if self.digest and collection.digest != self.digest:
            return collection, (
                f"The collection {name!r} has changed since this run, which still shows the "
                "passages it saw. A fork searches the collection as it is now."
            )
        return collection, None
