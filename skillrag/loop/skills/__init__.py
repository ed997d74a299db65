"""The repairs. A module in this package that defines `SKILL` is one; nothing else lists them."""

import pkgutil
from importlib import import_module

from skillrag.loop.skill import Skill

_found: list[Skill] = [
    import_module(f"{__name__}.{module.name}").SKILL for module in pkgutil.iter_modules(__path__)
]

SKILLS = {skill.name: skill for skill in sorted(_found, key=lambda skill: skill.order)}
