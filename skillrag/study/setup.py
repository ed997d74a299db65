"""Everything that would change a study's traces. A study resumes only under the same setup."""

import hashlib
import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from skillrag.corpus.collection import Collection
from skillrag.corpus.external import ExternalCollection
from skillrag.errors import SkillRagError
from skillrag.model.remote import writer_of
from skillrag.model.requests import LanguageModel
from skillrag.retrieval.encoders import wants_prefixes
from skillrag.retrieval.registry import is_dense
from skillrag.settings import Settings
from skillrag.storage.identity import identifying
from skillrag.trace import Question

_SETTINGS = "k rounds retriever rerank encoder files router prober threshold passage_tokens"
_OWN = "model weights precision variant answer_prompt skill_prompts calibration collection passages"


@dataclass(frozen=True)
class Setup:
    model: str = ""
    weights: str = ""
    precision: str = ""
    variant: str = ""
    answer_prompt: str = ""
    skill_prompts: str = ""
    calibration: str | None = None
    collection: str = ""
    passages: str = ""
    """The collection's digest."""
    skills: tuple[str, ...] = ("rewrite", "decompose", "focus", "exit")
    settings: Settings = field(default_factory=Settings)
    """With the router that ran, also where calibration chose it."""
    search_terms: int = 1
    """Their version."""
    encoder_prefixes: bool = False
    """Whether an e5 encoder was given `query:` and `passage:`."""
    selection: str = ""
    """A digest of the passages that `where` chose, since `passages` leaves metadata out."""
    retriever_source: str = ""
    """The module or address of the user's own retriever. It is compared, and never opened."""
    writer: str = ""
    """Who wrote the answers, where `model` only observed them."""
    writer_url: str = ""
    writer_options: str = ""

    def searching(self, collection: Collection) -> "Setup":
        """With all that the collection adds to it."""
        where = self.settings.where
        chosen = collection.within(self.settings.files, where) if where else None
        return replace(
            self,
            collection=collection.name,
            retriever_source=_source_of(collection),
            passages=collection.digest,
            search_terms=collection.bm25.version,
            encoder_prefixes=self._wants_prefixes and collection.with_prefixes,
            selection="" if chosen is None else hashlib.sha256(chosen.tobytes()).hexdigest()[:16],
        )

    def written_by(self, model: LanguageModel) -> "Setup":
        endpoint = writer_of(model)
        name, url, options = endpoint.identity if endpoint else ("", "", "")
        return replace(self, writer=name, writer_url=url, writer_options=options)

    def check_pipeline(self, collection: Collection, model: LanguageModel) -> None:
        """Refuse to run the study again with another retriever or writer than its own."""
        if self == replace(self.written_by(model), retriever_source=_source_of(collection)):
            return
        flags = {
            "--retriever": self.retriever_source,
            "--writer": self.writer,
            "--writer-url": self.writer_url,
            "--writer-options": self.writer_options,
        }
        given = shlex.join(word for flag in flags.items() if flag[1] for word in flag)
        raise SkillRagError(
            "This study ran with another retriever or writer than the app has now. Start the app "
            f"{f'with {given}' if given else 'without --writer'}."
        )

    def as_searched(self, collection: Collection) -> Collection:
        """The collection, ranking as it did when the study began, even if indexed again since."""
        return collection.as_of(
            self.search_terms, self.encoder_prefixes or not self._wants_prefixes
        )

    @property
    def _wants_prefixes(self) -> bool:
        return is_dense(self.settings) and wants_prefixes(self.settings.encoder)

    def to_dict(self) -> dict[str, Any]:
        """As it is stored and reported: one flat object."""
        own = {name.replace("_", " "): it for name, it in identifying(self, _OWN).items()}
        return dict(json.loads(json.dumps(identifying(own.pop("settings"), _SETTINGS) | own)))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Setup":
        values: dict[str, Any] = {
            name.replace(" ", "_"): tuple(it) if isinstance(it, list) else it
            for name, it in stored.items()
        }
        chosen = {it.name: values.pop(it.name) for it in fields(Settings) if it.name in values}
        return cls(**values, settings=Settings(**chosen))

    def changes_to(self, other: "Setup") -> list[str]:
        before, now = self.to_dict(), other.to_dict()
        return [
            f"{name} was {before.get(name, 'the default')}, now {now.get(name, 'the default')}"
            for name in before | now
            if before.get(name) != now.get(name)
        ]


def _source_of(collection: Collection) -> str:
    return collection.source if isinstance(collection, ExternalCollection) else ""


def is_same_question(stored: Question, read: Question) -> bool:
    """Answers and support change no trace, and a later release may read more of them."""
    # Release 0.1.0 took a line of two columns for one question.
    whole_line = " ".join([read.question, "|".join(read.answers)])
    return stored.id == read.id and stored.question in (read.question, whole_line)
