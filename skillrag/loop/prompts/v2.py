"""Version 2 of the prompts: version 1, with a check turn after each attempt."""

from dataclasses import replace

from skillrag.loop.prompts import v1

PROMPTS = replace(
    v1.PROMPTS,
    answer_id="v2-short",
    skills_id="v2",
    check="Is that answer correct and backed by the passages? Reply Yes or No.",
)
