"""The recorded failures most like a given one, and whether what fixed them would fix it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from skillrag import intervals
from skillrag.analysis.fixability import Fix
from skillrag.analysis.maps.failure_map import FailureMap, RecordedRound
from skillrag.study.forced_skills import FORCED_RUNS
from skillrag.trace import Estimate, Question, Round

NEIGHBOURS = 5
_FEWEST_TESTED, _MOST_TESTED = 20, 1000


@dataclass(frozen=True)
class FixPrediction:
    """Shares of the wrong answers, at a question's first failure, that one skill puts right."""

    by_neighbours: Estimate
    """With the skill that fixed most of the nearest failures of other questions."""
    best_skill: str
    by_best_skill: Estimate
    """With the one skill that fixes most over the whole study."""
    lead: Estimate
    helps: bool
    sentence: str


class SimilarFailures:
    """Where every skill was tried on some failures, only those are offered."""

    def __init__(self, failure_map: FailureMap, fixes: Mapping[str, Fix]) -> None:
        self._map = failure_map
        self._fixes = {id_: fix for id_, fix in fixes.items() if not fix.was_right}
        rounds = failure_map.rounds
        failed = [row for row, each in enumerate(rounds) if not each.accepted]
        self._tried = [row for row in failed if self.fixed_by(rounds[row]) is not None]
        self._rows = np.array(self._tried or failed, dtype=int)

    def fixed_by(self, failure: RecordedRound) -> tuple[str, ...] | None:
        """The skills that gave a right answer when tried at this failure; None if none was."""
        fix = self._fixes.get(failure.trace.id)
        return fix.skills if fix and fix.round == failure.index else None

    def nearest(self, round_: Round, question: str) -> list[RecordedRound]:
        """One failure for each of the nearest other questions. None for a round with no place."""
        states = self._map.states_of(round_)
        if states is None or round_.closed_book or round_.verdict.passed:
            return []
        found: dict[str, RecordedRound] = {}
        for row in self._rows[np.argsort(self._map.distances(states)[self._rows])]:
            if (failure := self._map.rounds[row]).trace.question != question:
                found.setdefault(failure.trace.question, failure)
            if len(found) == NEIGHBOURS:
                break
        return list(found.values())

    def votes(self, failures: Iterable[RecordedRound]) -> list[tuple[str, int]]:
        """How many of them each skill fixed. In a tie, the skill of the earlier one leads."""
        return Counter(skill for it in failures for skill in self.fixed_by(it) or ()).most_common()

    def prediction(self, questions: Mapping[str, Question]) -> FixPrediction | None:
        """None unless every skill was tried on enough questions that have an answer."""
        tried = (self._map.rounds[row] for row in self._tried)
        tested = list(islice((it for it in tried if questions[it.trace.id].answers), _MOST_TESTED))
        if len(tested) < _FEWEST_TESTED:
            return None
        totals = Counter(dict.fromkeys(FORCED_RUNS.values(), 0) | dict(self.votes(tested)))
        best, ours, rival = totals.most_common()[0][0], [], []
        for failure in tested:
            fixers, others = self.fixed_by(failure) or (), totals.copy()
            others.subtract(fixers)
            nearest = self.nearest(failure.round, failure.trace.question)
            ours.append((self.votes(nearest) or others.most_common())[0][0] in fixers)
            rival.append(best in fixers)
        by_neighbours, by_best = intervals.share(ours), intervals.share(rival)
        lead = intervals.difference([a - b for a, b in zip(ours, rival, strict=True)])
        assert by_neighbours and by_best and lead
        verdict = "a better guide than" if lead.low > 0 else "not a clearly better guide than"
        sentence = (
            f"Similar failures are {verdict} one fixed skill: following them fixed "
            f"{by_neighbours.value:.0%} of {len(tested)} wrong answers, and always choosing "
            f"{best} fixed {by_best.value:.0%}."
        )
        return FixPrediction(by_neighbours, best, by_best, lead, lead.low > 0, sentence)
