"""Stop, and say so."""

from skillrag.loop.skill import Skill

SKILL = Skill(
    name="exit",
    cause="the collection lacks the answer, or the model cannot work it out",
    order=3,
    repair=None,
)
