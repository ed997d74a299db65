"""One of the runs that stand side by side."""

from dataclasses import dataclass

from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.settings import Settings
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.live_runs import fork_number
from skillrag.trace import LOGGED, Fingerprint, Fork, Search, Trace
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.tabs.trajectory.word_diff import Piece, word_diff

RUN_TITLES = {
    **{name: method.title for name, method in METHODS.items()},
    **{run: f"Forced {skill}" for run, skill in FORCED_RUNS.items()},
    "free": "Free diagnosis",
    "invented": "Invented skills",
    LOGGED: "Logged answer",
}
RUN_DESCRIPTIONS = {
    "none": "The model answers from memory.",
    "single": "Plain RAG: one search, then one answer.",
    "wide": "One search that takes as many passages as all the rounds would.",
    "probing": "After a failure, it searches again with the failed attempt added to the query.",
    "skill": "After a failure, it works out why and picks a repair.",
    "ircot": "It reasons a step at a time, and searches for each step.",
    "flare": "It drafts an answer, and searches for the parts that it is unsure of.",
    **{run: f"The first failure is repaired with {it}." for run, it in FORCED_RUNS.items()},
    "free": "The model says what went wrong in its own words, with no list of skills.",
    "invented": "The model chooses among repairs that it made up itself.",
    LOGGED: "What your system answered.",
}


@dataclass(eq=False)
class RunColumn:
    timeline: Timeline
    kind: str
    """The run's name in a study, or its method."""
    settings: Settings
    digest: str
    """Of the collection, as the run saw it."""
    fork: Fork | None = None
    fingerprint: Fingerprint | None = None
    """None until a live run has begun."""
    run: str | None = None
    """Its name in a link; None while it is not stored."""
    number: int = 0
    """Tells forks apart."""
    running: bool = False
    stopped: bool = False
    warning: str | None = None

    @classmethod
    def of(cls, trace: Trace, run: str | None, digest: str, recorded: bool) -> "RunColumn":
        timeline = Timeline.of(trace, None, recorded)
        kind = run if run and recorded else trace.method
        number = fork_number(run or "")
        return cls(
            timeline, kind, trace.settings, digest, trace.fork, trace.fingerprint, run, number
        )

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
