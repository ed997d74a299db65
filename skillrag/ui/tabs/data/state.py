"""What one open page holds on this tab."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, TypeVar

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import collection_names, open_collection
from skillrag.diagnosis.advice import Advice
from skillrag.diagnosis.breakdown import Breakdown
from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER
from skillrag.tasks import Report, Task
from skillrag.trace import Question

STEPS = {
    "logs": "Logs",
    "documents": "Documents",
    "pipeline": "Pipeline",
    "questions": "Questions",
    "retrieval": "Retrieval",
    "study": "Study",
    "causes": "Why it failed",
    "compare": "Compare",
}
STARTS = {
    "logs": ("logs", "causes", "compare"),
    "documents": ("documents", "questions", "retrieval", "study", "causes", "compare"),
    "pipeline": ("pipeline", "questions", "study", "causes", "compare"),
}
"""The steps, by what the user has to start from."""
FIRST_NAME = "my-documents"
_QUICK_SECONDS = 0.3
_Result = TypeVar("_Result")


@dataclass(eq=False)
class DataTabState:
    has: str = "documents"
    """One of `STARTS`."""
    step: str = "documents"
    problem: str | None = None
    """Why the last thing that was asked for was refused."""
    typed_name: str = FIRST_NAME
    """The collection's. It may not exist yet."""
    external: Collection | None = None
    """The user's own retriever, if the app was started with one."""
    chunking: tuple[int | None, int | None] = (None, None)
    """The chunk size and overlap on show, which the next upload uses."""
    file: str = ""
    query: str = ""
    first: dict[str, int] = field(default_factory=dict)
    """By list, the first item on show."""

    questions: list[Question] = field(default_factory=list)
    """As they were given: without marks, and with their support as written."""
    origin: str = ""
    unread: list[str] = field(default_factory=list)
    """What was left out of the questions' file."""
    resolved: tuple[object, list[Question], list[str]] = (None, [], [])
    """What the support was last matched from, and the result: matching is slow."""
    compared_k: int = 0
    pasted: str = ""
    """The text in the box, used or not."""
    drafted: str = ""
    """What the last drafting made."""
    editing: str = ""
    """The id of the question whose form is open."""
    dropped: list[tuple[int, Question]] = field(default_factory=list)
    """Each with its place, for Undo."""

    study: str = STARTER
    started: Task[object] | None = None
    """The study to show when it ends."""
    requested: tuple[object, str] = (None, "")
    """All that the last new study was asked to be, and the name that it was given."""
    ran: str = ""
    run: str | None = None
    group: str = ""
    """Whose questions are listed: a cause, a piece of advice, or the answers not judged."""
    reviewed: dict[str, bool | None] = field(default_factory=dict)
    """By question id and in order, the marks given while going through a group. None is a skip."""
    breakdown: Breakdown | None = None
    """The one on show."""
    advice: list[Advice] = field(default_factory=list)

    compared: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For `before` and `after`, a study and its method. An empty method is the default."""
    change_shown: str = ""
    pair_shown: str = ""

    tasks: dict[str, Task[Any]] = field(default_factory=dict)
    """By kind of work, the latest."""
    refresh_until: float = 0.0
    sent: dict[int, str] = field(default_factory=dict)
    """What each view shows, so that only changes travel."""

    page_key: str = ""
    """Names the browser's tab, also after a reload."""

    @property
    def name(self) -> str:
        """Of the collection in use. The user's own retriever has none."""
        return "" if self.has == "pipeline" else self.typed_name

    @property
    def steps(self) -> dict[str, str]:
        return {step: STEPS[step] for step in STARTS[self.has]}

    def carry_on_from(self, earlier: "DataTabState") -> None:
        """With copies, since a duplicated browser tab leaves the earlier page open."""
        for name, value in vars(earlier).items():
            setattr(self, name, copy(value) if isinstance(value, dict | list) else value)

    def collection(self) -> Collection | None:
        if self.has == "pipeline":
            return self.external
        return open_collection(self.name) if self.name in collection_names() else None

    def ready(self) -> Collection:
        """The collection, once there are documents and questions."""
        if (collection := self.collection()) is None:
            first = "Connect your retriever" if self.has == "pipeline" else "Add documents"
            raise SkillRagError(f"{first} first, in step 1.")
        if not self.questions:
            raise SkillRagError("Add questions first, in step 2.")
        return collection

    def task(self, kind: str, subject: object) -> Task[Any] | None:
        task = self.tasks.get(kind)
        return task if task and task.subject == subject else None

    def start(
        self, kind: str, subject: object, doing: str, work: Callable[[Report], _Result]
    ) -> Task[_Result]:
        """In place of any earlier work of its kind."""
        self.stop(kind)
        task = self.tasks[kind] = Task(doing, lambda it: work(it.report_or_stop), subject)
        # Quick work is shown done, without a flash of progress.
        task.wait(_QUICK_SECONDS)
        return task

    def stop(self, kind: str) -> None:
        if kind in self.tasks:
            self.tasks[kind].stop()

    def check_idle(self, kind: str) -> None:
        if (task := self.tasks.get(kind)) and task.running:
            raise SkillRagError(f"{task.progress.doing}: try again when that is done.")
