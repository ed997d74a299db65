"""What the loop asks of a model and what it gets back. Nothing here needs torch."""

from dataclasses import dataclass, field
from typing import Protocol

from skillrag.trace import Cost, Message, ModelInfo, States


@dataclass(frozen=True)
class Request:
    """One greedy generation."""

    messages: tuple[Message, ...]
    opening: str = ""
    """The reply's first words, written for the model."""
    max_tokens: int = 64
    until: str | None = None
    """Writing stops as soon as this regular expression matches the written text."""
    options: tuple[str, ...] = ()
    """Continuations to weigh against each other at the first written token."""
    forced: str | None = field(default=None, repr=False)
    """Another model's reply, which is read as if this one had written it (teacher forcing)."""
    observing: bool = field(default=False, repr=False)
    """Whether the local model replies even where an endpoint writes the attempts."""


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: tuple[int, ...]
    logprobs: tuple[float, ...]
    states: States
    """Per probed layer, the mean of the hidden states from which the tokens were written."""
    option_scores: tuple[float, ...]
    cost: Cost

    def followed_by(self, ending: "Reply") -> "Reply":
        """Two replies as if they had been written in one go."""
        share = len(ending.tokens) / (len(self.tokens) + len(ending.tokens))
        return Reply(
            self.text + ending.text,
            self.tokens + ending.tokens,
            self.logprobs + ending.logprobs,
            self.states + share * (ending.states - self.states),
            self.option_scores,
            self.cost + ending.cost,
        )


@dataclass(eq=False)
class Job:
    """A submitted request, as its owner sees it while the model works."""

    request: Request
    urgent: bool = False
    owner: object = None
    """The same for all of one program's jobs, whose prompts begin alike."""
    text: str = ""
    written_tokens: int = 0
    reply: Reply | None = None
    error: Exception | None = None
    cancelled: bool = False

    @property
    def ended(self) -> bool:
        return self.cancelled or self.reply is not None or self.error is not None


class LanguageModel(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    @property
    def width(self) -> int:
        """How many questions are worth running at once."""

    def submit(self, job: Job) -> None: ...

    def step(self) -> None:
        """Advance the submitted jobs by one short forward pass."""

    def clip(self, text: str, tokens: int) -> str:
        """The longest start of `text` within so many tokens."""
