"""What one visitor's trajectory tab shows: a question, and its runs side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from pydantic import NonNegativeInt

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.grading.refusals import is_refusal
from skillrag.grading.verdicts import answer_key, final_answer
from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings, check_choice
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import (
    LiveRun,
    fork_number,
    is_live_run,
    open_live_run,
    store_live_run,
)
from skillrag.study.logs.forking import fork_logged
from skillrag.study.marks import mark_answer, mark_support, with_marks
from skillrag.study.panel_runs import PANELS
from skillrag.trace import LOGGED, Fork, Passage, Question, Trace
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.server.live_run import Start, run_live
from skillrag.ui.server.model_service import ModelService
from skillrag.ui.shared.recordings import Recording, open_recording
from skillrag.ui.tabs.trajectory.columns import RUN_TITLES, RunColumn
from skillrag.ui.tabs.trajectory.links import Link

MAX_COLUMNS = 10
_HARD_ONLY = (PANELS["B"], PANELS["D"])


@dataclass(eq=False)
class RunComparison:
    service: ModelService
    recording: Recording
    question: Question
    """As the study has it, without marks. Its id is empty if the study does not have it."""
    collection: str
    recorded: tuple[str, ...]
    """The study's runs of this question."""
    columns: list[RunColumn] = field(default_factory=list)
    known: Question = field(init=False)
    """The question with the user's marks."""
    marks: Question = field(init=False)
    """The marks alone."""
    _forks: int = 0

    def __post_init__(self) -> None:
        self.access = self.service.access
        self._read_marks()

    @classmethod
    def open(cls, link: Link, service: ModelService, live: LiveRun | None = None) -> Self:
        """`live` is a run that is not stored yet, to show in place of the link's."""
        _check_room(len(link.runs))
        recording = open_recording(service.access.study(link.study).name)
        if service.access.public and any(map(is_live_run, link.runs)):
            raise SkillRagError("The link names a live run, and this server keeps none.")
        stored = {run: open_live_run(run) for run in link.runs if is_live_run(run)}
        live_runs = {"": live} if live else stored
        finished = recording.study.finished()
        questions = {each.id: each for each in recording.study.questions()}
        collection = recording.collection
        if link.question_id:
            if (question := questions.get(link.question_id)) is None:
                raise SkillRagError(
                    f"The study {link.study!r} has no question {link.question_id[:80]!r}."
                )
        elif live_runs:
            trace = next(iter(live_runs.values())).trace
            # The study's own question has answers, if the live run asked just that.
            same = [each for each in questions.values() if _asks(trace, each, collection)]
            question = same[0] if same else Question("", trace.question)
            collection = trace.collection
        elif finished:
            question = questions[finished[0][0]]
        else:
            raise SkillRagError(f"The study {link.study!r} has no finished run yet.")
        recorded = tuple(run for id_, run in finished if id_ == question.id)
        comparison = cls(service, recording, question, collection, recorded)
        comparison._forks = max(map(fork_number, stored), default=0)
        usual = recording.run if recording.run in recorded or not recorded else recorded[0]
        # A link may be to an earlier built-in study, whose model found other questions hard.
        built_in = recording.study.name == STARTER
        gone = [it for it in link.runs if built_in and it in _HARD_ONLY and it not in recorded]
        named = [run for run in link.runs if run not in gone]
        for run in list(live_runs) if live else named or [usual]:
            if (it := live_runs.get(run)) is None:
                comparison.add(comparison.recorded_column(run))
            elif _asks(it.trace, question, collection):
                comparison.add(RunColumn.of(it.trace, run or None, it.digest, recorded=False))
            else:
                raise SkillRagError("The link names runs of different questions.")
        if gone:
            titles = " or ".join(f"“{RUN_TITLES[run]}”" for run in gone)
            comparison.columns[0].warning = (
                f"The recorded study has no {titles} run of this question. Those are made only "
                "for questions that plain retrying gets wrong."
            )
        if live:
            comparison.store(comparison.columns[0])
        return comparison

    @property
    def link(self) -> Link:
        runs = tuple(column.run for column in self.columns if column.run)
        return Link(self.recording.study.name, self.question.id, runs)

    @property
    def fits_link(self) -> bool:
        """Whether the link reopens all of it. It leaves out runs that are not stored."""
        return all(column.run for column in self.columns)

    @property
    def can_search(self) -> bool:
        """Not for a log that came without documents, unless the owner's retriever is here."""
        return bool(self.collection) or self.access.external is not None

    @property
    def shown(self) -> dict[str, RunColumn]:
        """The first column of each kind, forks aside."""
        return {column.kind: column for column in reversed(self.columns) if not column.fork}

    def column(self, key: str) -> RunColumn:
        for column in self.columns:
            if column.key == key:
                return column
        raise SkillRagError("That run is no longer on show.")

    def recorded_column(self, run: str) -> RunColumn:
        study = self.recording.study
        trace = study.trace(self.question.id, run[:80], states=True)
        if run != "skill" and "skill" in self.recorded:
            trace = _with_states_of(trace, study.trace(self.question.id, "skill", states=True))
        return RunColumn.of(trace, run, study.setup.passages, recorded=True)

    def add(self, column: RunColumn, beside: RunColumn | None = None) -> None:
        """`beside` moves to the front, and the new column stands next to it."""
        _check_room(len(self.columns) + 1)
        if column.fork:
            column.number = column.number or self._forks + 1
            self._forks = max(self._forks, column.number)
        column.timeline.known = self.known
        others = [each for each in self.columns if each is not beside]
        self.columns = [beside, column, *others] if beside else [*others, column]

    def store(self, column: RunColumn) -> None:
        """Store a finished live run, so that its link works. A visitor's is never stored."""
        try:
            if not self.access.public:
                column.run = store_live_run(column.trace, column.digest, column.number)
        except SkillRagError as error:
            column.warning = f"The link leaves this run out. {error}"

    def show(self, *, run: str) -> Iterator[None]:
        """The recorded run of that name, or else a live one."""
        if run in self.shown:
            return
        if run in self.recorded:
            self.add(self.recorded_column(run))
        else:
            usual = next((each for each in self.columns if not each.fork), self.columns[0])
            yield from self._run_method(run[:80], usual.settings)

    def run_again(self, *, column: str) -> Iterator[None]:
        return self._run_method(self.column(column).kind, self.column(column).settings)

    def run_fork(self, parent: RunColumn, fork: Fork, settings: Settings) -> Iterator[None]:
        trace, found = parent.trace, self.access.collection_for(self.collection, settings)
        column = RunColumn(Timeline(trace.question), trace.method, settings, found.digest, fork)
        self.add(column, beside=parent)
        start = fork_logged if trace.method == LOGGED else Runtime.fork
        return self._fill(column, lambda it: start(it, trace, fork, found, settings))

    def close(self, *, column: str) -> None:
        if others := [each for each in self.columns if each is not self.column(column)]:
            self.column(column).stopped = True
            self.columns = others

    def stop(self) -> None:
        for column in self.columns:
            column.stopped = True

    def map_for(self, column: RunColumn) -> FailureMap | None:
        return self.recording.map_for(column.fingerprint) if column.fingerprint else None

    def collection_of(self, column: RunColumn) -> tuple[Collection | None, str | None]:
        """The run's collection as it is now, and what has become of it since the run, if any."""
        if not self.can_search:
            return None, None
        try:
            collection = self.access.collection(self.collection)
        except SkillRagError as error:
            return None, f"This run's collection is gone. {self.access.explain(error)}"
        if column.digest and collection.digest != column.digest:
            return collection, (
                f"The collection {self.collection!r} has changed since this run, which still shows "
                "the passages it saw. A fork searches the collection as it is now."
            )
        return collection, None

    def collection_as_seen(self, column: RunColumn) -> Collection | None:
        """None if it has changed since the run, or cannot be read whole."""
        collection, change = self.collection_of(column)
        return collection if self.collection and not change else None

    def passages(self, column: RunColumn, ids: Iterable[str]) -> list[Passage]:
        """As the run saw them, or else as the collection has them."""
        seen = {each.id: each for search in column.timeline.searches for each in search.passages}
        collection, _ = self.collection_of(column)
        found = (seen.get(id_) or (collection.passage(id_) if collection else None) for id_ in ids)
        return [passage for passage in found if passage]

    def verdict_on(self, answer: str) -> bool | None:
        """What the user has said of this answer."""
        if is_refusal(answer) and self.marks.unanswerable:
            return True
        for verdict, answers in {True: self.marks.answers, False: self.marks.wrong_answers}.items():
            if answer_key(answer) in map(answer_key, answers):
                return verdict
        return None

    def mark_answer(
        self,
        *,
        column: str,
        verdict: Literal["right", "wrong", "undo"],
        round: NonNegativeInt | None = None,
    ) -> None:
        """One round's attempt, or else the run's answer or refusal."""
        self._check_may_mark()
        run = self.column(column)
        if round is not None and round >= len(run.timeline.rounds):
            raise SkillRagError(f"This run has no round {round + 1}.")
        answer = final_answer(run.trace) if round is None else run.timeline.rounds[round].answer
        right = None if verdict == "undo" else verdict == "right"
        mark_answer(self.collection, self.question.question, answer, right)
        self._read_marks()

    def mark_support(self, *, column: str, passage: str, on: bool) -> None:
        self._check_may_mark()
        if not self.passages(self.column(column), [passage]):
            raise SkillRagError(f"There is no passage {passage[:80]!r}.")
        as_given = on == any(passage in any_of for any_of in self.question.support_groups)
        mark_support(self.collection, self.question.question, passage, None if as_given else on)
        self._read_marks()

    def _run_method(self, method: str, settings: Settings) -> Iterator[None]:
        check_choice("method", method, METHODS)
        asked, found = self.question.question, self.access.collection_for(self.collection, settings)
        column = RunColumn(Timeline(asked), method, settings, found.digest)
        self.add(column)
        return self._fill(column, lambda it: it.ask(asked, found, method, settings))

    def _fill(self, column: RunColumn, start: Start) -> Iterator[None]:
        """From a live run. Yields whenever the column has changed."""
        timeline, column.running = column.timeline, True
        try:
            for runtime in run_live(timeline, self.service, start, lambda: not column.stopped):
                if runtime and not column.fingerprint:
                    column.fingerprint = runtime.for_settings(column.settings).fingerprint
                if not timeline.trace:
                    yield
            if timeline.trace:
                column.fingerprint = timeline.trace.fingerprint
                self.store(column)
        finally:
            column.running = False

    def _check_may_mark(self) -> None:
        if self.access.public:
            raise SkillRagError("On this server, visitors cannot mark answers or passages.")

    def _read_marks(self) -> None:
        bare = Question("", self.question.question)
        self.known, self.marks = with_marks([self.question, bare], self.collection)
        for column in self.columns:
            column.timeline.known = self.known


def _check_room(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise SkillRagError(f"At most {MAX_COLUMNS} runs stand side by side: close one first.")


def _asks(trace: Trace, question: Question, collection: str) -> bool:
    return trace.collection == collection and trace.question.split() == question.question.split()


def _with_states_of(trace: Trace, other: Trace) -> Trace:
    """A study may store states for one run only; the rounds that others share with it have them."""
    shared = {(round_.prompt, round_.text): round_ for round_ in other.rounds}
    rounds = (
        replace(it, states=same.states, check_states=same.check_states)
        if (same := shared.get((it.prompt, it.text)))
        else it
        for it in trace.rounds
    )
    return replace(trace, rounds=tuple(rounds))
