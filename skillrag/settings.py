"""One validated settings object."""

import pkgutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillrag.errors import SkillRagError

ROUTERS = ("prompt", "trained", "diagnosis")
ANSWER_STYLES = ("short", "full")
RETRIEVER_MODULES = {
    module.name.replace("_", "-"): f"skillrag.retrieval.rankers.{module.name}"
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "retrieval" / "rankers")])
}
"""Listed and not imported, since the retrievers import these settings."""
EXTERNAL = "external"
"""The `retriever` of a run that used the user's own. Settings never hold a module or an address."""
ENCODERS = ("english", "multilingual")
PRECISIONS = ("nf4", "int8", "full")
DEVICES = ("cpu", "cuda", "mps")
PROBERS = ("full", "states")
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"k": 5, "rounds": 3, "router": "prompt", "prober": "states"}
}

THRESHOLDS = [step / 100 for step in range(101)]
"""Those that advice and reports try."""

MAX_K = 10
MAX_ROUNDS = 5
MAX_QUESTION_CHARACTERS = 1000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a question is run. Where a field is None, calibration decides."""

    k: int = 3
    """New passages per retrieval round."""
    rounds: int = 3
    """Retrieval rounds at most; the closed-book attempt is not one."""
    retriever: str = "bm25"
    rerank: bool = False
    """Whether a cross-encoder reorders the retriever's best passages."""
    encoder: str = "english"
    """For `dense`, `hybrid` and `rerank`: one of `ENCODERS`, a Hub id or a folder."""
    files: tuple[str, ...] = ()
    """Search only these files or folders, by their names in citations. Empty means all."""
    router: str | None = None
    prober: str = "full"
    """`full` also reads token probability and the check turn; `states` is the paper's form."""
    threshold: float | None = None
    """One threshold for both gates."""
    passage_tokens: int = 200
    where: tuple[str, ...] = ()
    """Search only passages with this metadata: `key=value` texts, or a mapping of the same."""
    answers: str = "short"
    """`short` is a few words; `full` is sentences, steps or code."""

    def __post_init__(self) -> None:
        _check_whole("k", self.k, 1, MAX_K)
        _check_whole("rounds", self.rounds, 1, MAX_ROUNDS)
        _check_whole("passage_tokens", self.passage_tokens, 16, 2000)
        if self.retriever != EXTERNAL:
            check_choice("retriever", self.retriever, RETRIEVER_MODULES)
        if not isinstance(self.rerank, bool):
            raise SkillRagError(f"rerank must be true or false, not {self.rerank!r}.")
        if not _is_name(self.encoder):
            raise SkillRagError(f"encoder must be {', '.join(ENCODERS)}, a Hub id or a folder.")
        if not isinstance(self.files, list | tuple) or not all(map(_is_name, self.files)):
            raise SkillRagError(f"files must be a list of file names, not {self.files!r}.")
        # In one order, so that the same choice of files is the same settings.
        object.__setattr__(self, "files", tuple(sorted(set(self.files))))
        object.__setattr__(self, "where", _conditions(self.where))
        check_choice("answers", self.answers, ANSWER_STYLES)
        check_choice("prober", self.prober, PROBERS)
        if self.router is not None:
            check_choice("router", self.router, ROUTERS)
        if (self.router, self.prober) == ("diagnosis", "states"):
            raise SkillRagError("The diagnosis router needs the check turn, which the paper lacks.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise SkillRagError(f"threshold must be from 0 to 1, not {self.threshold}.")

    @property
    def max_passages(self) -> int:
        """The evidence budget of any attempt, in passages of `passage_tokens` each."""
        return self.k * self.rounds

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Settings":
        check_choice("preset", name, tuple(PRESETS))
        return cls(**PRESETS[name] | changes)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in tuple(choices):
        raise SkillRagError(f"Unknown {name} {value!r}: choose from {', '.join(choices)}.")


def checked_question(text: str) -> str:
    # Lone surrogates come from undecodable command lines, and no tokenizer accepts them.
    question = " ".join(text.encode(errors="replace").decode().split())
    if not question:
        raise SkillRagError("The question is blank.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise SkillRagError(
            f"The question has {len(question):,} characters; "
            f"the limit is {MAX_QUESTION_CHARACTERS:,}."
        )
    return question


def _conditions(where: object) -> tuple[str, ...]:
    if isinstance(where, Mapping):
        where = [
            f"{key}={value}" if isinstance(value, str | int | float) else value
            for key, values in where.items()
            for value in (values if isinstance(values, list | tuple) and values else [values])
        ]
    if not isinstance(where, list | tuple):
        raise SkillRagError(f"where must be a list of key=value conditions, not {where!r}.")
    conditions = set()
    for condition in where:
        key, _, value = condition.partition("=") if isinstance(condition, str) else ("", "", "")
        if not (key.strip() and value.strip()):
            raise SkillRagError(f"where takes key=value, such as year=2024, not {condition!r}.")
        conditions.add(f"{key.strip()}={value.strip()}")
    return tuple(sorted(conditions))


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _check_whole(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, int) or not low <= value <= high:
        raise SkillRagError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
