"""What each skill did at a question's first failure, and how well a way of routing does there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from skillrag import intervals
from skillrag.loop.routers import RoutingResults
from skillrag.loop.skills import SKILLS
from skillrag.study.forced_skills import FORCED_RUNS, fixing_skills
from skillrag.trace import Question, Round

EXIT = next(name for name, skill in SKILLS.items() if not skill.repair)


@dataclass(frozen=True)
class LabelledFailure:
    """A wrong answer after one retrieval, with every skill tried on it."""

    question: str
    lacks_answer: bool
    fixed_by: tuple[str, ...] = ()
    gained_support: tuple[str, ...] = ()
    """The skills that added the most known support, if any added some."""

    @classmethod
    def of(
        cls, question: Question, failed: Round, attempts: Mapping[str, Round]
    ) -> "LabelledFailure":
        missing = set(question.support) - {passage.id for passage in failed.passages}
        gains = {
            skill: sum(passage.id in missing for passage in round_.passages)
            for skill, round_ in attempts.items()
        }
        return cls(
            question.question,
            question.unanswerable,
            fixing_skills(question, attempts),
            tuple(skill for skill, gain in gains.items() if 0 < gain == max(gains.values())),
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """What a router should choose. A failure that no skill helped teaches nothing."""
        return (EXIT,) if self.lacks_answer else self.fixed_by or self.gained_support

    def handled_by(self, skill: str) -> bool:
        return skill == EXIT if self.lacks_answer else skill in self.fixed_by


def routing_results(
    labelled: Sequence[LabelledFailure], choices: Mapping[str, Sequence[str]]
) -> RoutingResults:
    """`choices` holds each router's skill for each failure."""
    answerable = [failure for failure in labelled if not failure.lacks_answer]
    repairs = list(FORCED_RUNS.values())
    results = RoutingResults({}, {}, {})
    for router, skills in choices.items():
        routed = list(zip(labelled, skills, strict=True))
        fixes = [
            (failure, skill in failure.fixed_by)
            for failure, skill in routed
            if not failure.lacks_answer
        ]
        results.fixed[f"{router} router"] = intervals.share([fixed for _, fixed in fixes])
        results.regret[router] = intervals.share(
            [bool(failure.fixed_by) and not fixed for failure, fixed in fixes]
        )
        results.exits[router] = {
            name: intervals.share(
                [it == EXIT for failure, it in routed if failure.lacks_answer is lacks]
            )
            for name, lacks in {"answerable": False, "unanswerable": True}.items()
        }
    results.fixed["at random"] = intervals.mean(
        [fmean(skill in failure.fixed_by for skill in repairs) for failure in answerable]
    )
    for skill in repairs:
        results.fixed[f"always {skill}"] = intervals.share(
            [skill in t.fixed_by for t in answerable]
        )
    results.fixed["best possible"] = intervals.share([bool(t.fixed_by) for t in answerable])
    return results
