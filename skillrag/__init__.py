"""Skill-RAG: a debugger for RAG failures.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillrag.api import Settings, SkillRag, SkillRagError, Study, Trace, index, recall

__all__ = ["Settings", "SkillRag", "SkillRagError", "Study", "Trace", "index", "recall"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that a submodule can be loaded without all the others.
    if name in __all__:
        return getattr(import_module("skillrag.api"), name)
    raise AttributeError(f"module 'skillrag' has no attribute {name!r}")
