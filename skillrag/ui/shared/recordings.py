"""A study as the page shows it: its map, its trajectories and a few examples."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from threading import Lock

from skillrag.analysis.maps.failure_map import FailureMap, RecordedRound
from skillrag.analysis.maps.projection import check_enough
from skillrag.analysis.maps.study_maps import mapped_rounds, mapped_run, study_map, with_states
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import ended_right, judge
from skillrag.loop.skills import SKILLS
from skillrag.storage.home import home
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.study.marks import marked_questions_of, marks_version
from skillrag.study.store import Study
from skillrag.trace import Fingerprint, Question, Trace

# Every tab opens a study when it is chosen, and only the first should read it.
_reading: defaultdict[str, Lock] = defaultdict(Lock)


@dataclass(frozen=True, eq=False)
class Recording:
    study: Study
    collection: str
    run: str
    """The run whose failures are on the map."""
    rounds: list[RecordedRound]
    """That run's attempts after retrieval, failed or accepted."""

    @property
    def questions(self) -> dict[str, Question]:
        """With the user's marks as they are now."""
        return _questions(self, marks_version(self.collection))

    @cached_property
    def map(self) -> FailureMap | None:
        return None if self.why_no_map else study_map(self.study, self.rounds)

    @property
    def why_no_map(self) -> str:
        failed = sum(not each.accepted for each in with_states(self.rounds, "attempt"))
        try:
            check_enough(failed, "attempts that were turned down after a search")
        except SkillRagError as error:
            return str(error)
        return ""

    def trace(self, question_id: str) -> Trace:
        return self.study.trace(question_id, self.run, states=True)

    def map_for(self, running: Fingerprint) -> FailureMap | None:
        """The map, if the running model's states can be placed on it."""
        return None if self.mismatch(running) else self.map

    def mismatch(self, running: Fingerprint) -> str | None:
        return self.map.failures[0].trace.fingerprint.mismatch(running) if self.map else None

    def examples(self) -> dict[str, Trace]:
        """One run per way of ending: the shortest that went well, where retrying did not if any.

        The best repair comes first.
        """
        candidates: dict[str, list[Trace]] = {"no retrieval": [], "one retrieval": []}
        candidates |= {name: [] for name in SKILLS}
        for trace in self.study.traces("skill"):
            plain = "no retrieval" if len(trace.rounds) == 1 else "one retrieval"
            routed = [round_.routed for round_ in trace.rounds if round_.routed]
            # A run that ran out of rounds may be right to decline, but it shows no skill at work.
            if trace.outcome != "unsure":
                candidates[routed[-1] if routed else plain].append(trace)
        retried = {trace.id: trace.answer for trace in self.study.traces("probing")}
        rank = partial(self._rank, retried)
        best = {name: min(found, key=rank) for name, found in candidates.items() if found}
        repairs = [name for name in best if name in FORCED_RUNS.values()]
        first = sorted(repairs, key=lambda name: rank(best[name]))[:1]
        return {name: best[name] for name in (*first, *best)}

    def _rank(self, retried: dict[str, str], trace: Trace) -> tuple[int, ...]:
        known, answered = self.questions[trace.id], trace.outcome == "answered"
        earlier = trace.rounds[:-1] if answered else ()
        needed = all(judge(round_.answer, known) is False for round_ in earlier)
        went_well = ended_right(trace, known) and needed
        repaired = answered and trace.id in retried and any(it.routed for it in trace.rounds)
        retrying_would_do = repaired and judge(retried[trace.id], known) is not False
        length = abs(len(trace.question) - 55)
        misjudged = sum(
            it.evidence.likeliest != known.evidence_in(it.passages)
            for it in trace.rounds
            if it.evidence
        )
        plain = misjudged, len(trace.rounds), not trace.citation, trace.question[-1] != "?", length
        return not went_well, retrying_would_do, *plain


def open_recording(name: str) -> Recording:
    study = Study.open(name)
    with _reading[name]:
        contents = hash((study.setup, study.revision(), *study.finished(), *study.questions()))
        return _recording(name, home(), contents)


@lru_cache(maxsize=4)
def _recording(name: str, folder: Path, contents: int) -> Recording:
    """All but `name` are only the cache's key: a study may grow, or make way for a namesake."""
    study = Study.open(name)
    collection = study.setup.collection
    return Recording(study, collection, mapped_run(study), mapped_rounds(study))


@lru_cache(maxsize=4)
def _questions(recording: Recording, marks: int) -> dict[str, Question]:
    return {question.id: question for question in marked_questions_of(recording.study)}
