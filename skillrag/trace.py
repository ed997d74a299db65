"""What happened to one question: plain frozen data that every part shares."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

from skillrag.settings import Settings

States = NDArray[np.float32]
"""One pooled hidden state per probed layer: layers by hidden size."""

Metadata = tuple[tuple[str, str], ...]
"""Keys with their values, as pairs so that a passage can be hashed. A list repeats its key."""

Outcome = Literal["answered", "abstained", "unsure"]

EvidenceState = Literal["enough", "partial", "none"]
"""Whether the passages hold all, part or none of what a question needs."""

LOGGED = "logged"
"""The method of a trace that was imported from another system's log. It cannot be run."""

_KeptOutOfJson = Annotated[
    States | None, GetPydanticSchema(lambda *_: core_schema.any_schema()), Field(exclude=True)
]


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True)
class ModelInfo:
    name: str
    revision: str
    """A digest of the weights, so a copy in a folder is recognised and a fine-tune is not."""
    precision: str
    layers: tuple[int, ...]
    variant: str = ""
    """What else changes its output: the number format, the int8 recipe, the chat template."""

    @property
    def template(self) -> str:
        """The chat template's checksum."""
        return self.variant.partition("template ")[2]


@dataclass(frozen=True)
class Fingerprint:
    """Everything that hidden states depend on."""

    model: ModelInfo
    answer_prompt: str

    def mismatch(self, running: "Fingerprint") -> str | None:
        """Why states made under this fingerprint cannot be used with `running`, if so."""
        if self.model.revision != running.model.revision:
            other = " (other weights)" if self.model.name == running.model.name else ""
            return f"it was made with {self.model.name}, not {running.model.name}{other}"
        if self.model.layers != running.model.layers:
            return "it was made from other layers of this model"
        if self.model.template != running.model.template:
            return "it was made with another chat template"
        if self.answer_prompt != running.answer_prompt:
            return "it was made with another answer prompt"
        return None


@dataclass(frozen=True)
class Cost:
    prompt_tokens: int = 0
    read_tokens: int = 0
    """The part of the prompt that was not in the cache."""
    written_tokens: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.prompt_tokens + other.prompt_tokens,
            self.read_tokens + other.read_tokens,
            self.written_tokens + other.written_tokens,
            self.seconds + other.seconds,
        )


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval and the number of questions behind it."""

    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.value:z.2f} [{self.low:z.2f}, {self.high:z.2f}]"


@dataclass(frozen=True)
class Question:
    id: str
    question: str
    answers: tuple[str, ...] = ()
    support: tuple[str, ...] = ()
    kind: str | None = None
    source: str | None = None
    """The data set or topic that the question comes from."""
    wrong_answers: tuple[str, ...] = ()
    """Answers that the user marked as wrong."""
    alternatives: tuple[tuple[str, ...], ...] = field(default=(), compare=False)
    """Groups of passage ids, any one of which serves as well as the group's member in `support`."""

    @property
    def support_groups(self) -> tuple[tuple[str, ...], ...]:
        """For each piece of support, the ids of the passages of which any one will do."""
        groups = [it for it in self.alternatives if not set(it).isdisjoint(self.support)]
        grouped = {id_ for group in groups for id_ in group}
        return tuple(dict.fromkeys([*groups, *((it,) for it in self.support if it not in grouped)]))

    def evidence_in(self, passages: Iterable["Passage"]) -> EvidenceState | None:
        """The true state of the evidence. None where the support is not known."""
        ids = {passage.id for passage in passages}
        held = [not ids.isdisjoint(group) for group in self.support_groups]
        if not held:
            return "none" if self.unanswerable else None
        return "enough" if all(held) else "partial" if any(held) else "none"

    @property
    def unanswerable(self) -> bool:
        return self.kind == "unanswerable"

    @property
    def gradable(self) -> bool:
        """Whether an attempt can be called right or wrong."""
        return bool(self.answers) or self.unanswerable


@dataclass(frozen=True)
class Passage:
    id: str
    title: str
    text: str
    score: float = 0.0
    cut: str = ""
    """The end of the text that did not fit the token budget."""
    source: str = ""
    """Where it stands in the user's files, such as `handbook.pdf, page 3`."""
    metadata: Metadata = ()
    """Its record's other fields, or its document's front matter. The model never sees them."""


@dataclass(frozen=True)
class Search:
    query: str
    """Empty for the passages that a fork pinned."""
    ranking: tuple[str, ...]
    """The ids of the top 20 passages."""
    passages: tuple[Passage, ...]
    """The best passages that were not evidence already."""
    step: Literal["search"] = "search"


@dataclass(frozen=True)
class Note:
    """Something the model wrote while a skill ran."""

    label: str
    text: str
    malformed: bool = False
    step: Literal["note"] = "note"


Step = Annotated[Search | Note, Field(discriminator="step")]


@dataclass(frozen=True)
class Signal:
    name: str
    value: float
    weight: float
    """How far this signal pushed the router toward its choice, in log odds."""


@dataclass(frozen=True)
class Routing:
    router: str
    skill: str
    # Out of the hash, so that a whole trace can be hashed like any other frozen value.
    scores: dict[str, float] = field(hash=False)
    diagnosis: str
    signals: tuple[Signal, ...] = ()
    ruled_out: tuple[str, ...] = ()
    """Skills that were not on offer because they had already failed."""
    prompt_choice: str | None = None
    """Only in runs of release 0.1.0: the `prompt` router's choice, where another decided."""


@dataclass(frozen=True)
class Verdict:
    confidence: float
    threshold: float
    gate: Literal["prober", "token probability", "check turn", "observer", "word overlap"]
    by_layer: tuple[float, ...] = ()

    @property
    def passed(self) -> bool:
        return self.confidence >= self.threshold


@dataclass(frozen=True)
class Evidence:
    """The observer's probability for each `EvidenceState`. The three sum to 1."""

    enough: float
    partial: float
    none: float

    @property
    def likeliest(self) -> EvidenceState:
        if self.enough >= 0.5:
            return "enough"
        return "partial" if self.partial > self.none else "none"


@dataclass(frozen=True)
class Round:
    skill: str | None
    steps: tuple[Step, ...]
    passages: tuple[Passage, ...]
    dropped: tuple[Passage, ...]
    prompt: tuple[Message, ...]
    text: str
    answer: str
    logprob: float
    """The mean log-probability of the attempt's tokens, reasoning included."""
    verdict: Verdict
    cost: Cost
    routing: Routing | None = None
    set_aside: tuple[Passage, ...] = ()
    """Evidence that a skill or a fork left out; `dropped` is what was over the budget."""
    states: _KeptOutOfJson = field(default=None, compare=False, repr=False)
    evidence: Evidence | None = None
    """None where no observer has checked the passages."""
    backed: float | None = None
    """The observer's probability that the passages support the answer."""
    unbacked: tuple[str, ...] = ()
    """The answer's sentences that the passages probably do not support."""
    check_states: _KeptOutOfJson = field(default=None, compare=False, repr=False)
    """The hidden states of the check turn, where `states` are those of the attempt."""

    @property
    def queries(self) -> tuple[str, ...]:
        return tuple(step.query for step in self.steps if isinstance(step, Search) and step.query)

    @property
    def confidence(self) -> float:
        return self.verdict.confidence

    @property
    def routed(self) -> str | None:
        return self.routing.skill if self.routing else None

    @property
    def closed_book(self) -> bool:
        return not self.steps


@dataclass(frozen=True)
class Citation:
    passage: str
    title: str
    sentence: str
    source: str = ""


@dataclass(frozen=True)
class Fork:
    """Changes to one round of a trace, from which the run goes on afresh."""

    round: int
    """Its index. The rounds before it are kept."""
    skill: str | None = None
    query: str | None = None
    """Searched for in place of whatever the round would have searched for."""
    drop: tuple[str, ...] = ()
    """Ids of passages kept out of the evidence from this round on."""
    pin: tuple[Passage, ...] = ()
    """Passages put into the evidence, and never dropped."""


@dataclass(frozen=True)
class Trace:
    id: str
    question: str
    method: str
    collection: str
    model: str
    answer: str
    outcome: Outcome
    reason: str
    citation: Citation | None
    rounds: tuple[Round, ...]
    settings: Settings
    fingerprint: Fingerprint
    fork: Fork | None = None
    writer: str = ""
    """The system that wrote the answers, where `model` only observed them."""
    history: tuple[Message, ...] = ()
    """The turns of the conversation before the question."""

    @property
    def cost(self) -> Cost:
        return sum((round_.cost for round_ in self.rounds), Cost())

    @property
    def failures(self) -> list[int]:
        """The rounds that were turned down after retrieval, less those that only repeat one."""
        return [
            index
            for index, round_ in enumerate(self.rounds)
            if not (round_.closed_book or round_.verdict.passed)
            and not (index and round_.prompt == self.rounds[index - 1].prompt)
        ]

    def to_dict(self) -> dict[str, Any]:
        """The trace as JSON-ready data, without hidden states."""
        data: dict[str, Any] = json.loads(_adapter().dump_json(self))
        for round_, entry in zip(self.rounds, data["rounds"], strict=True):
            entry.update(
                queries=list(round_.queries), confidence=round_.confidence, routed=round_.routed
            )
        return data


def trace_from_json(text: str | bytes) -> Trace:
    return _adapter().validate_json(text)


@cache
def _adapter() -> TypeAdapter[Trace]:
    return TypeAdapter(Trace)
