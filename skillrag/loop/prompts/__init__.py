"""The prompts, by version. To change a word, add a version and keep the earlier ones."""

from skillrag.loop.prompts import v1, v2

VERSIONS = [v2.PROMPTS, v1.PROMPTS]
"""Newest first."""
