"""Skill-RAG and the methods that it is compared with, from the simplest to the fullest."""

from collections.abc import Callable
from dataclasses import dataclass

from skillrag.loop.program import Program
from skillrag.loop.rivals import flare, ircot
from skillrag.loop.round_builder import RoundBuilder


@dataclass(frozen=True)
class Method:
    title: str
    closed_book: bool = True
    """Whether it first answers without passages."""
    retrieves: bool = True
    retries: bool = True
    routes: bool = False
    """Whether a router picks a skill for each retry."""
    wide: bool = False
    """Whether its one search takes as many passages as all the rounds would."""
    gather: Callable[[str, RoundBuilder], Program[None]] | None = None
    """Its own way of finding evidence for a question, in place of a plain search."""


METHODS = {
    "none": Method("No retrieval", retrieves=False, retries=False),
    "single": Method("One retrieval", closed_book=False, retries=False),
    "wide": Method("Wide retrieval", closed_book=False, retries=False, wide=True),
    "ircot": Method("IRCoT", closed_book=False, retries=False, gather=ircot),
    "flare": Method("FLARE", closed_book=False, retries=False, gather=flare),
    "probing": Method("Probing-RAG"),
    "skill": Method("Skill-RAG", routes=True),
}
