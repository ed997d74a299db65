"""What one visitor has in hand on this tab."""

from dataclasses import dataclass, field
from typing import Any

from skillrag.corpus.collection import Collection
from skillrag.corpus.store import collection_names, open_collection
from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER
from skillrag.trace import Question
from skillrag.ui.data.task import Task
from skillrag.ui.host import StudyRun

STEPS = {
    "documents": "Documents",
    "questions": "Questions",
    "retrieval": "Retrieval",
    "study": "Study",
    "causes": "Why it failed",
}
FIRST_NAME = "my-documents"


@dataclass(eq=False)
class Desk:
    step: str = "documents"
    problem: str | None = None
    """Why the last thing that was asked for was refused."""
    name: str = FIRST_NAME
    """The collection's. It may not exist yet."""
    file: str = ""
    query: str = ""
    first_chunk: int = 0
    first_file: int = 0

    questions: list[Question] = field(default_factory=list)
    """As they were given: without marks, and with their support as written."""
    origin: str = ""
    first_question: int = 0
    compared_k: int = 0

    study: str = STARTER
    started: StudyRun | None = None
    """The study to show when it ends."""
    ran: str = ""
    run: str | None = None
    group: str = ""
    """Whose questions are listed: a cause, a piece of advice, or the answers not judged."""
    first_answer: int = 0

    tasks: dict[str, tuple[object, Task[Any]]] = field(default_factory=dict)
    """By kind of work, the latest, with what it was about."""
    kept: dict[str, tuple[object, Any]] = field(default_factory=dict)
    """Results that are slow to make, with what they were made from."""
    sent: dict[int, str] = field(default_factory=dict)
    """What each view shows, so that only changes travel."""

    def collection(self) -> Collection | None:
        return open_collection(self.name) if self.name in collection_names() else None

    def ready(self) -> Collection:
        """The collection, once there are documents and questions."""
        if (collection := self.collection()) is None:
            raise SkillRagError("Add documents first, in step 1.")
        if not self.questions:
            raise SkillRagError("Add questions first, in step 2.")
        return collection

    def task(self, kind: str, about: object) -> Task[Any] | None:
        subject, task = self.tasks.get(kind, (None, None))
        return task if subject == about else None

    def check_idle(self, kind: str) -> None:
        if kind in self.tasks and (task := self.tasks[kind][1]).running:
            raise SkillRagError(f"{task.progress.doing}: try again when that is done.")
