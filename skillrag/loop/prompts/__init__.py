"""The prompts, by version. To change a word, add a version and keep the earlier ones."""

from skillrag.loop.prompts import v1

VERSIONS = [v1.PROMPTS]
"""Newest first."""
