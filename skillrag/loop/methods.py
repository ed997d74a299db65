"""Skill-RAG and the methods that it is compared with, from the simplest to the fullest."""

from dataclasses import dataclass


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


METHODS = {
    "none": Method("No retrieval", retrieves=False, retries=False),
    "single": Method("One retrieval", closed_book=False, retries=False),
    "wide": Method("Wide retrieval", closed_book=False, retries=False, wide=True),
    "probing": Method("Probing-RAG"),
    "skill": Method("Skill-RAG", routes=True),
}
