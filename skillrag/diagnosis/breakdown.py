"""One run of a study, graded with the user's marks, and its wrong answers by cause."""

from dataclasses import dataclass
from functools import cached_property

from skillrag import intervals
from skillrag.corpus.collection import Collection
from skillrag.diagnosis.causes import (
    CAUSES,
    LOGGED_CAUSES,
    LOOP_CAUSES,
    NEED_A_COLLECTION,
    NOT_IN_PASSAGES,
    Cause,
    cause_of,
)
from skillrag.diagnosis.required_passages import RequiredPassages, required_passages
from skillrag.errors import SkillRagError
from skillrag.grading.judgement import Judgement
from skillrag.grading.verdicts import run_judgement
from skillrag.study.marks import marked_questions_of
from skillrag.study.store import Study, collection_of, methods_of
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import LOGGED, Estimate, Question, Trace


@dataclass(frozen=True)
class Graded:
    question: Question
    trace: Trace
    cause: Cause | None
    collection: Collection | None

    @property
    def judgement(self) -> Judgement:
        return run_judgement(self.trace, self.question)

    @property
    def right(self) -> bool | None:
        """None where there is no reference, or the judge cannot tell."""
        return self.judgement.right

    @property
    def guessed(self) -> bool:
        return bool(self.cause and self.cause.provisional)

    @cached_property
    def required(self) -> RequiredPassages:
        return required_passages(self.question, self.trace, self.collection)


@dataclass(frozen=True, eq=False)
class Breakdown:
    study: Study
    run: str
    collection_name: str
    collection: Collection | None
    """None if it had none, or it has changed or gone since the study ran."""
    planned: int
    graded: tuple[Graded, ...]

    def judged(self, right: bool | None) -> list[Graded]:
        return [each for each in self.graded if each.right is right]

    def caused_by(self, *names: str) -> list[Graded]:
        return [each for each in self.graded if each.cause and each.cause.name in names]

    def surely_caused_by(self, *names: str) -> list[Graded]:
        """Advice rests on these alone."""
        return [each for each in self.caused_by(*names) if each.right is False and not each.guessed]

    def commonest(self) -> str | None:
        """None where two causes tie, or would but for guesses."""
        sure = {name: len(self.surely_caused_by(name)) for name in CAUSES}
        leaders = {
            name
            for counts in (self.counts(), sure)
            for name, count in counts.items()
            if count == max(counts.values())
        }
        return None if len(leaders) > 1 else leaders.pop()

    def share(self, name: str) -> Estimate | None:
        """Of the wrong answers."""
        return intervals.share([each.cause.name == name for each in self.graded if each.cause])

    def counts(self) -> dict[str, int]:
        """Of the causes that this kind of study can have."""
        usual = set(LOGGED_CAUSES if self.run == LOGGED else LOOP_CAUSES)
        usual -= {NOT_IN_PASSAGES} if self.collection_name else set(NEED_A_COLLECTION)
        counts = {name: len(self.caused_by(name)) for name in CAUSES}
        return {name: count for name, count in counts.items() if count or name in usual}

    def suspects(self) -> list[Graded]:
        """Logged answers that nobody has judged and that look wrong, the most suspect first."""
        unjudged = self.judged(None) if self.run == LOGGED else []
        suspect = [each for each in unjudged if not each.trace.rounds[0].verdict.passed]
        return sorted(suspect, key=lambda each: each.trace.rounds[0].confidence)

    @property
    def left_out(self) -> str | None:
        """What the advice does not rest on."""
        counts = {
            "whose cause is a guess": sum(each.guessed for each in self.graded),
            "that the judge cannot tell": sum(it.judgement.cannot_tell for it in self.graded),
        }
        parts = [f"{n} answer{'s' * (n > 1)} {which}" for which, n in counts.items() if n]
        if not parts:
            return None
        return f"The advice leaves out {', and '.join(parts)}. Marks bring them in."

    @property
    def notice(self) -> str | None:
        if self.collection:
            return None
        if not self.collection_name:
            return (
                "This study has no collection, so it cannot be known whether a missing passage is "
                "absent from your documents or was missed by your retriever."
            )
        return (
            f"The collection {self.collection_name!r} has changed or gone since this study ran, "
            "so causes come from the traces alone and other retrievers cannot be tried."
        )


def breakdown(study: Study, run: str | None = None, report: Report = silent) -> Breakdown:
    if not (methods := methods_of(study)):
        raise SkillRagError(f"The study {study.name!r} has no finished question yet.")
    run = run or methods[0]
    if run not in methods:
        raise SkillRagError(
            f"The study {study.name!r} did not run {run!r}: choose from {', '.join(methods)}."
        )
    collection = collection_of(study)
    questions = {question.id: question for question in marked_questions_of(study)}
    graded: list[Graded] = []
    for trace in study.traces(run):
        report(Progress("Finding causes", len(graded), len(questions), "question"))
        question = questions[trace.id]
        graded.append(Graded(question, trace, cause_of(trace, question, collection), collection))
    name = study.setup.collection
    return Breakdown(study, run, name, collection, len(questions), tuple(graded))
