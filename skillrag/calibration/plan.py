"""Which model runs a calibration needs, and running them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from statistics import median

from skillrag.calibration.examples import Examples, collect_planted, collect_retrieved
from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError, one_line
from skillrag.loop.program import Program
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings
from skillrag.storage.home import STARTER
from skillrag.study.batch import run_batch
from skillrag.tasks import Progress, Report, silent
from skillrag.trace import Question

_LONGEST_SHORT_ANSWER = 4
"""In words."""


@dataclass(frozen=True)
class QuestionSet:
    name: str
    questions: Sequence[Question]
    collection: Collection

    @property
    def gradable(self) -> list[Question]:
        return [
            question for question in self.questions if question.answers or question.unanswerable
        ]


@dataclass(frozen=True)
class PlannedRun:
    name: str
    """The set, the style of answer, `retrieved` or `planted`, and the question's id."""
    examples: Examples
    program: Program[object]
    """Fills in `examples`."""


def planned_runs(
    runtime: Runtime,
    sets: Sequence[QuestionSet],
    settings: Settings,
    tried: int,
    report: Report = silent,
) -> Iterator[PlannedRun]:
    """Every skill is tried on the wrong answers among the first `tried` questions of each set."""
    # No router runs here, and the one that was asked for may not exist yet.
    unrouted = replace(settings, router="prompt")
    for each, styled in [(it, style) for it in sets for style in _styles(it, runtime, unrouted)]:
        pipeline = runtime.pipeline(each.collection, styled, report)
        # The starter is small, and the only set that is known to need every skill.
        first = len(each.questions) if tried and each.collection.name == STARTER else tried
        for number, question in enumerate(each.gradable):
            name, into = f"{each.name} {styled.answers}", Examples(question)
            retrieving = collect_retrieved(pipeline, into, number < first)
            yield PlannedRun(f"{name} retrieved {question.id}", into, retrieving)
            if pipeline.prompts.check:
                into = Examples(question)
                planting = collect_planted(pipeline, into)
                yield PlannedRun(f"{name} planted {question.id}", into, planting)


def run_planned(
    runtime: Runtime, runs: Sequence[PlannedRun], report: Report, stopped: Callable[[], bool]
) -> list[PlannedRun]:
    """The runs that ended before `stopped` said so."""
    ended = []

    def noted(run: PlannedRun) -> Program[None]:
        yield from run.program
        ended.append(run)

    def show(count: int) -> None:
        report(Progress("Calibrating", count, len(runs), "example"))

    programs = [(run.examples.question, noted(run)) for run in runs]
    with closing(run_batch(runtime.model, programs, stopped, show)) as events:
        for question, event in events:
            if isinstance(event, Exception):
                raise SkillRagError(f"Question {question.id} failed: {one_line(event)}") from event
    return ended


def _styles(questions: QuestionSet, runtime: Runtime, settings: Settings) -> list[Settings]:
    """A set whose references are sentences is answered in full as well."""
    lengths = [len(it.answers[0].split()) for it in questions.gradable if it.answers]
    if runtime.prompts.full_answer and lengths and median(lengths) > _LONGEST_SHORT_ANSWER:
        return list(dict.fromkeys([settings, replace(settings, answers="full")]))
    return [settings]
