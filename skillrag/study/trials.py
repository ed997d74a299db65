"""What each skill did at a question's first failure, and how well a way of routing does there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from skillrag import intervals
from skillrag.loop.routers import RoutingResults
from skillrag.loop.skills import SKILLS
from skillrag.study.grading import is_right
from skillrag.study.store import Study
from skillrag.study.tries import TRIES, fixing_skills, stored_tries
from skillrag.trace import Question, Round

EXIT = next(name for name, skill in SKILLS.items() if not skill.repair)


@dataclass(frozen=True)
class Trial:
    """A wrong answer after one retrieval, with every skill tried on it."""

    question: str
    lacks_answer: bool
    fixed_by: tuple[str, ...] = ()
    gained_support: tuple[str, ...] = ()
    """The skills that added the most known support, if any added some."""

    @classmethod
    def of(cls, question: Question, failed: Round, tries: Mapping[str, Round]) -> "Trial":
        missing = set(question.support) - {passage.id for passage in failed.passages}
        gains = {
            skill: sum(passage.id in missing for passage in round_.passages)
            for skill, round_ in tries.items()
        }
        return cls(
            question.question,
            question.unanswerable,
            fixing_skills(question, tries),
            tuple(skill for skill, gain in gains.items() if 0 < gain == max(gains.values())),
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """What a router should choose. A failure that no skill helped teaches nothing."""
        return (EXIT,) if self.lacks_answer else self.fixed_by or self.gained_support

    def handled_by(self, skill: str) -> bool:
        return skill == EXIT if self.lacks_answer else skill in self.fixed_by


def routing_results(
    trials: Sequence[Trial], choices: Mapping[str, Sequence[str]]
) -> RoutingResults:
    """`choices` holds each router's skill for each trial."""
    answerable = [trial for trial in trials if not trial.lacks_answer]
    repairs = list(TRIES.values())
    results = RoutingResults({}, {}, {})
    for router, skills in choices.items():
        routed = list(zip(trials, skills, strict=True))
        fixes = [
            (trial, skill in trial.fixed_by) for trial, skill in routed if not trial.lacks_answer
        ]
        results.fixed[f"{router} router"] = intervals.share([fixed for _, fixed in fixes])
        results.regret[router] = intervals.share(
            [bool(trial.fixed_by) and not fixed for trial, fixed in fixes]
        )
        results.exits[router] = {
            name: intervals.share(
                [it == EXIT for trial, it in routed if trial.lacks_answer is lacks]
            )
            for name, lacks in {"answerable": False, "unanswerable": True}.items()
        }
    results.fixed["at random"] = intervals.mean(
        [fmean(skill in trial.fixed_by for skill in repairs) for trial in answerable]
    )
    for skill in repairs:
        results.fixed[f"always {skill}"] = intervals.share(
            [skill in t.fixed_by for t in answerable]
        )
    results.fixed["best possible"] = intervals.share([bool(t.fixed_by) for t in answerable])
    return results


def study_routing(study: Study, questions: Sequence[Question]) -> RoutingResults | None:
    """None unless the study ran `skill` and tried every skill on some wrong answer."""
    finished, trials = set(study.finished()), []
    choices: dict[str, list[str]] = {}
    for question in questions:
        runs = ["skill", *TRIES]
        if not question.gradable or not finished.issuperset((question.id, run) for run in runs):
            continue
        rounds = study.trace(question.id, "skill").rounds
        failed = next((round_ for round_ in rounds if round_.routing), None)
        if failed and failed.routing and not is_right(failed.answer, question):
            trials.append(Trial.of(question, failed, stored_tries(study, question.id)))
            picks = {"prompt": failed.routing.prompt_choice, failed.routing.router: failed.routed}
            for router, skill in picks.items():
                if skill:
                    choices.setdefault(router, []).append(skill)
    return routing_results(trials, choices) if trials else None
