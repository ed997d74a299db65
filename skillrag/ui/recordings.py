"""A study as the page shows it: its map, its trajectories and a few examples."""

from dataclasses import dataclass
from functools import lru_cache

from skillrag.atlas.failure_map import FailureMap
from skillrag.errors import SkillRagError
from skillrag.loop.skills import SKILLS
from skillrag.study.fixes import fix_of
from skillrag.study.grading import is_right
from skillrag.study.maps import study_map
from skillrag.study.store import Study
from skillrag.trace import Fingerprint, Question, Trace


@dataclass(frozen=True)
class Recording:
    study: Study
    questions: dict[str, Question]
    map: FailureMap | None
    why_no_map: str = ""

    def trace(self, question_id: str) -> Trace:
        return self.study.trace(question_id, "skill", states=True)

    def fixed_by(self, question_id: str) -> tuple[str, ...] | None:
        """The skills whose forced try gave a right answer; None if that is not known."""
        fix = fix_of(self.study, self.questions[question_id])
        return fix.skills if fix else None

    def map_for(self, running: Fingerprint) -> FailureMap | None:
        """The map, if the running model's states can be placed on it."""
        return None if self.mismatch(running) else self.map

    def mismatch(self, running: Fingerprint) -> str | None:
        return self.map.failures[0].trace.fingerprint.mismatch(running) if self.map else None

    def examples(self) -> dict[str, Trace]:
        """One run per way of ending: the shortest that went well, or else the shortest."""
        candidates: dict[str, list[Trace]] = {"no retrieval": [], "one retrieval": []}
        candidates |= {name: [] for name in SKILLS}
        for trace in self.study.traces("skill"):
            plain = "no retrieval" if len(trace.rounds) == 1 else "one retrieval"
            routed = [round_.routed for round_ in trace.rounds if round_.routed]
            candidates[routed[-1] if routed else plain].append(trace)
        return {name: min(found, key=self._rank) for name, found in candidates.items() if found}

    def _rank(self, trace: Trace) -> tuple[bool, int, int]:
        known = self.questions[trace.id]
        if trace.outcome == "answered":
            first_right = [is_right(round_.answer, known) for round_ in trace.rounds]
            went_well = first_right[-1] and not any(first_right[:-1])
        else:
            went_well = known.unanswerable
        return not went_well, len(trace.rounds), abs(len(trace.question) - 55)


def open_recording(name: str) -> Recording:
    return _recording(name, len(Study.open(name).finished()))


@lru_cache(maxsize=4)
def _recording(name: str, traces: int) -> Recording:
    """`traces` is only part of the cache's key: a running study is read again as it grows."""
    study = Study.open(name)
    questions = {question.id: question for question in study.questions()}
    try:
        return Recording(study, questions, study_map(study))
    except SkillRagError as error:
        return Recording(study, questions, None, str(error))
