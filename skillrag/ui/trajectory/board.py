"""What one visitor's trajectory tab shows: a question, and its runs side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from skillrag.analysis.maps.failure_map import FailureMap
from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import answer_key
from skillrag.study.live_runs import Live, is_live_run, open_live_run, store_live_run
from skillrag.study.marks import mark_answer, mark_support, with_marks
from skillrag.trace import Passage, Question, Trace
from skillrag.ui.access import Access
from skillrag.ui.recordings import Recording, open_recording
from skillrag.ui.trajectory.lanes import Lane
from skillrag.ui.trajectory.links import Link

MAX_LANES = 10


@dataclass(eq=False)
class Board:
    access: Access
    recording: Recording
    question: Question
    """As the study has it, without marks. Its id is empty if the study does not have it."""
    collection: str
    recorded: tuple[str, ...]
    """The study's runs of this question."""
    lanes: list[Lane] = field(default_factory=list)
    known: Question = field(init=False)
    """The question with the user's marks."""
    marks: Question = field(init=False)
    """The marks alone."""
    _forks: int = 0

    def __post_init__(self) -> None:
        self._read_marks()

    @classmethod
    def open(cls, link: Link, access: Access, live: Live | None = None) -> "Board":
        """`live` is a run that is not stored yet, to show in place of the link's."""
        _check_room(len(link.runs))
        recording = open_recording(access.study(link.study).name)
        if access.public and any(map(is_live_run, link.runs)):
            raise SkillRagError("The link names a live run, and this server keeps none.")
        kept = (
            {"": live}
            if live
            else {run: open_live_run(run) for run in link.runs if is_live_run(run)}
        )
        finished = recording.study.finished()
        questions = {each.id: each for each in recording.study.questions()}
        collection = recording.collection
        if link.question_id:
            if (question := questions.get(link.question_id)) is None:
                raise SkillRagError(
                    f"The study {link.study!r} has no question {link.question_id[:80]!r}."
                )
        elif kept:
            trace = next(iter(kept.values())).trace
            # The study's own question has answers, if the live run asked just that.
            same = [each for each in questions.values() if _asks(trace, each, collection)]
            question = same[0] if same else Question("", trace.question)
            collection = trace.collection
        elif finished:
            question = questions[finished[0][0]]
        else:
            raise SkillRagError(f"The study {link.study!r} has no finished run yet.")
        recorded = tuple(run for id_, run in finished if id_ == question.id)
        board = cls(access, recording, question, collection, recorded)
        usual = recording.run if recording.run in recorded or not recorded else recorded[0]
        for run in list(kept) if live else link.runs or [usual]:
            if run not in kept:
                board.add(board.recorded_lane(run))
            elif _asks(kept[run].trace, question, collection):
                board.add(Lane.of(kept[run].trace, run or None, kept[run].digest, recorded=False))
            else:
                raise SkillRagError("The link names runs of different questions.")
        if live:
            board.keep(board.lanes[0])
        return board

    @property
    def link(self) -> Link:
        runs = tuple(lane.run for lane in self.lanes if lane.run)
        return Link(self.recording.study.name, self.question.id, runs)

    @property
    def shown(self) -> dict[str, Lane]:
        """The first lane of each kind, forks aside."""
        return {lane.kind: lane for lane in reversed(self.lanes) if not lane.fork}

    def lane(self, key: str) -> Lane:
        for lane in self.lanes:
            if lane.key == key:
                return lane
        raise SkillRagError("That run is no longer on show.")

    def recorded_lane(self, run: str) -> Lane:
        study = self.recording.study
        trace = study.trace(self.question.id, run[:80], states=True)
        if run != "skill" and "skill" in self.recorded:
            trace = _with_states_of(trace, study.trace(self.question.id, "skill", states=True))
        return Lane.of(trace, run, study.setup.passages, recorded=True)

    def add(self, lane: Lane, beside: Lane | None = None) -> None:
        """`beside` moves to the front, and the new lane stands next to it."""
        _check_room(len(self.lanes) + 1)
        if lane.fork:
            lane.number = self._forks = self._forks + 1
        lane.timeline.known = self.known
        others = [each for each in self.lanes if each is not beside]
        self.lanes = [beside, lane, *others] if beside else [*others, lane]

    def keep(self, lane: Lane) -> None:
        """Store a finished live run, so that its link works. A visitor's is never stored."""
        try:
            lane.run = None if self.access.public else store_live_run(lane.trace, lane.digest)
        except SkillRagError as error:
            lane.warning = f"The link leaves this run out. {error}"

    def remove(self, lane: Lane) -> None:
        if len(self.lanes) > 1:
            lane.stopped = True
            self.lanes = [each for each in self.lanes if each is not lane]

    def stop(self) -> None:
        for lane in self.lanes:
            lane.stopped = True

    def map_for(self, lane: Lane) -> FailureMap | None:
        return self.recording.map_for(lane.fingerprint) if lane.fingerprint else None

    def collection_of(self, lane: Lane) -> tuple[Collection | None, str | None]:
        """The run's collection as it is now, and what has become of it since the run, if any."""
        try:
            collection = self.access.collection(self.collection)
        except SkillRagError as error:
            return None, f"This run's collection is gone. {self.access.explain(error)}"
        if lane.digest and collection.digest != lane.digest:
            return collection, (
                f"The collection {self.collection!r} has changed since this run, which still shows "
                "the passages it saw. A fork searches the collection as it is now."
            )
        return collection, None

    def passages(self, lane: Lane, ids: Iterable[str]) -> list[Passage]:
        """As the run saw them, or else as the collection has them."""
        seen = {each.id: each for search in lane.timeline.searches for each in search.passages}
        collection, _ = self.collection_of(lane)
        found = (seen.get(id_) or (collection.passage(id_) if collection else None) for id_ in ids)
        return [passage for passage in found if passage]

    def verdict_on(self, answer: str) -> bool | None:
        """What the user has said of this answer."""
        for verdict, answers in {True: self.marks.answers, False: self.marks.wrong_answers}.items():
            if answer_key(answer) in map(answer_key, answers):
                return verdict
        return None

    def mark_answer(self, answer: str, right: bool | None) -> None:
        self._check_may_mark()
        mark_answer(self.collection, self.question.question, answer, right)
        self._read_marks()

    def mark_support(self, passage_id: str, on: bool) -> None:
        self._check_may_mark()
        as_given = on == (passage_id in self.question.support)
        mark_support(self.collection, self.question.question, passage_id, None if as_given else on)
        self._read_marks()

    def _check_may_mark(self) -> None:
        if self.access.public:
            raise SkillRagError("On this server, visitors cannot mark answers or passages.")

    def _read_marks(self) -> None:
        bare = Question("", self.question.question)
        self.known, self.marks = with_marks([self.question, bare], self.collection)
        for lane in self.lanes:
            lane.timeline.known = self.known


def _check_room(lanes: int) -> None:
    if lanes > MAX_LANES:
        raise SkillRagError(f"At most {MAX_LANES} runs stand side by side: close one first.")


def _asks(trace: Trace, question: Question, collection: str) -> bool:
    return trace.collection == collection and trace.question.split() == question.question.split()


def _with_states_of(trace: Trace, other: Trace) -> Trace:
    """A study may store states for one run only; the rounds that others share with it have them."""
    states = {(round_.prompt, round_.text): round_.states for round_ in other.rounds}
    rounds = (
        replace(it, states=states.get((it.prompt, it.text))) if it.states is None else it
        for it in trace.rounds
    )
    return replace(trace, rounds=tuple(rounds))
