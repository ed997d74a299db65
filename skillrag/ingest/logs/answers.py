"""What a log holds, whatever its format."""

from dataclasses import dataclass, field

from skillrag.errors import SkillRagError
from skillrag.trace import Message, Passage

MAX_QUESTION_CHARACTERS = 4_000
MAX_ANSWER_CHARACTERS = 50_000


@dataclass(frozen=True)
class Retrieval:
    query: str
    """Empty where the log does not say what was searched for."""
    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class LoggedAnswer:
    place: str
    """Where it stands in its file, such as `line 3` or `trace 6f58ac41`."""
    id: str
    question: str
    retrievals: tuple[Retrieval, ...]
    answer: str = ""
    """Empty where the log has only the passages."""
    references: tuple[str, ...] = ()
    support: tuple[str, ...] = ()
    kind: str = ""
    history: tuple[Message, ...] = ()
    writer: str = ""
    session: str = ""
    """The same for all the turns of one conversation."""

    def __post_init__(self) -> None:
        if not self.question:
            raise SkillRagError(f"{self.place} has no question.")
        for what, text, most in (
            ("a question", self.question, MAX_QUESTION_CHARACTERS),
            ("an answer", self.answer, MAX_ANSWER_CHARACTERS),
        ):
            if len(text) > most:
                raise SkillRagError(
                    f"{self.place} has {what} of {len(text):,} characters, "
                    f"and the limit is {most:,}."
                )


@dataclass
class Log:
    answers: list[LoggedAnswer] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """For each row that could not be read: its file, its place and the cause."""
    notes: list[str] = field(default_factory=list)
    columns: dict[str, None] = field(default_factory=dict)
    """The names of its tables' columns and its records' fields, in order."""
    mapping: dict[str, str] = field(default_factory=dict)
    """The column that each of our fields was read from."""


class UnknownColumnsError(SkillRagError):
    """A field that every log needs goes by a name that is not known."""

    def __init__(self, message: str, log: Log) -> None:
        super().__init__(message)
        self.log = log
