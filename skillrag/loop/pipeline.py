"""Everything that a question is run with."""

from collections.abc import Mapping
from dataclasses import dataclass

from skillrag.corpus.collection import Collection
from skillrag.loop.round_builder import RoundSetup
from skillrag.loop.routers import Router
from skillrag.loop.skill import Skill
from skillrag.trace import Fingerprint


@dataclass(frozen=True)
class Pipeline(RoundSetup):
    collection: Collection
    router: Router
    skills: Mapping[str, Skill]
    fingerprint: Fingerprint
    writer: str = ""
