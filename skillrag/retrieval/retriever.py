"""What the loop asks of a retriever, and what each built-in one supplies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from skillrag.corpus.bm25 import Mask, Ranking
from skillrag.corpus.collection import Collection
from skillrag.settings import Settings
from skillrag.tasks import Report
from skillrag.trace import Passage


class Retriever(Protocol):
    def search(self, query: str, depth: int) -> list[Passage]:
        """The best matches first. A deeper search only adds to the end of a shallower one."""


class Ranker(Protocol):
    def rank(self, query: str, depth: int, within: Mask = None) -> Ranking:
        """A collection's passages by position, less those that do not match at all."""


@dataclass(frozen=True)
class RankerSpec:
    order: int
    """Its place in menus and tables."""
    build: Callable[[Collection, Settings, Report], Ranker]
    uses_encoder: bool = False
    compared: bool = True
    """Whether comparisons and advice try it, and visitors are offered it."""
