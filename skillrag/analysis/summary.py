"""A study in a few lines, for its owner: how it did, why it failed, and what to change."""

from dataclasses import asdict, dataclass
from typing import Any

from skillrag import intervals
from skillrag.diagnosis.advice import Advice, advise
from skillrag.diagnosis.breakdown import Breakdown, Graded, breakdown
from skillrag.grading.verdicts import declined, ended_right
from skillrag.study.logs.importing import writers_of
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study, methods_of
from skillrag.tasks import Report, silent
from skillrag.trace import LOGGED, Estimate

_WORST = 10


@dataclass(frozen=True)
class Summary:
    found: Breakdown
    advice: list[Advice]
    methods: dict[str, Estimate | None]
    """The share right under each method that the study ran."""

    @property
    def about(self) -> str:
        found, trace = self.found, self.found.graded[0].trace
        count, settings = len(found.graded), trace.settings
        asked = f"{count:,}" + f" of {found.planned:,}" * (count < found.planned)
        place = f" on {found.collection_name}" if found.collection_name else ""
        writer = ", ".join(writers_of(found.study)) or trace.writer or trace.model
        about = f"{asked} question{'s' * (found.planned != 1)}{place}, answered by {writer}."
        if found.run == LOGGED:
            return about + f" {trace.model} checked the answers." * bool(trace.model)
        return f"{about} Method {found.run}, with {settings.k} passages a search."

    @property
    def verdict(self) -> str:
        if (right := self.methods[self.found.run]) is None:
            return "No answer has been judged: add reference answers, or mark some."
        return (
            f"{len(self.found.judged(True)):,} of {right.n:,} judged answers are right: "
            f"{percent(right)}."
        )

    @property
    def findings(self) -> list[str]:
        found, sentences = self.found, []
        if wrong := found.judged(False):
            refusals = sum(declined(each.trace) for each in wrong)
            sentences.append(
                f"Of the other {len(wrong):,}, {len(wrong) - refusals:,} gave a wrong answer, and "
                f"{refusals:,} declined a question that has one."
            )
        if cause := found.commonest():
            sentences.append(f"The commonest cause is “{cause}”, for {found.counts()[cause]:,}.")
        if unjudged := len(found.judged(None)):
            sentences.append(
                f"Not judged, for want of a reference or because the judge is unsure: {unjudged:,}."
            )
        if errors := found.study.errors():
            sentences.append(f"Questions that ended in an error: {len(errors):,}.")
        return [*sentences, found.notice] if found.notice else sentences

    def causes(self) -> dict[str, int]:
        """Those that occur, commonest first."""
        counts = {name: count for name, count in self.found.counts().items() if count}
        return dict(sorted(counts.items(), key=lambda item: -item[1]))

    def worst(self) -> list[Graded]:
        """Wrong answers before refusals, since they mislead; the most confident first."""
        wrong = self.found.judged(False)
        return sorted(wrong, key=lambda it: (declined(it.trace), -_confidence(it)))[:_WORST]

    def suspects(self) -> list[Graded]:
        """Answers that nobody has judged and that the model doubts, the most doubtful first."""
        unjudged = self.found.judged(None)
        doubted = [it for it in unjudged if not it.trace.rounds[-1].verdict.passed]
        return sorted(doubted, key=_confidence)[:_WORST]

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.found.run,
            "verdict": self.verdict,
            "causes": self.causes(),
            "advice": [asdict(each) for each in self.advice],
            "worst": [each.question.id for each in self.worst()],
            "suspects": [each.question.id for each in self.suspects()],
        }


def summarise(study: Study, report: Report = silent) -> Summary:
    """Of its fullest method, which is also the one on its map."""
    found = breakdown(study, None, report)
    questions = {each.id: each for each in marked_questions_of(study)}

    def share_right(method: str) -> Estimate | None:
        verdicts = [ended_right(trace, questions[trace.id]) for trace in study.traces(method)]
        return intervals.share([right for right in verdicts if right is not None])

    methods = {method: share_right(method) for method in methods_of(study)}
    return Summary(found, advise(found, False, report), methods)


def percent(share: Estimate) -> str:
    return f"{share.value:.0%} (95% interval: {share.low:.0%} to {share.high:.0%})"


def _confidence(each: Graded) -> float:
    return each.trace.rounds[-1].confidence
