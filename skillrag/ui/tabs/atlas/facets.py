"""The ways to colour and filter the atlas: each column's categories, styles and meaning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import cycle
from typing import Any

from skillrag.analysis import fixability
from skillrag.analysis.maps import failure_table as table
from skillrag.analysis.maps.failure_table import Row
from skillrag.diagnosis.causes import CAUSES
from skillrag.loop.skills import SKILLS
from skillrag.ui.display.palette import (
    FIXABILITY_STYLES,
    NEUTRAL,
    PALE,
    SKILL_STYLES,
    STYLES,
    Style,
)

_BLUE, _ORANGE, _GREEN, _PINK, _RED, _SKY, _, _VIOLET, _ = STYLES
_OTHER = "all others"
# Viridis without its darkest end, which would vanish on a dark page.
_CONFIDENCE_SCALE = ["#5B4BA8", "#31789E", "#21A585", "#7AD151", "#EBCB1E"]
_HINTS = {name: f"For when {skill.cause}." for name, skill in SKILLS.items()} | CAUSES
_HINTS |= {
    "answered": "The gate accepted an attempt.",
    "abstained": "The router chose to stop.",
    "unsure": "No attempt passed the gate.",
    fixability.FIXABLE: "Some skill, when tried, gave a right answer.",
    fixability.IRREDUCIBLE: "No skill, when tried, gave a right answer.",
    fixability.ALREADY_RIGHT: "The gate had turned down a right answer.",
    table.DECLINED: "The question has no answer, and none was given.",
    table.WRONGLY_DECLINED: "The question has an answer, and none was given.",
    table.CANNOT_TELL: "The judge cannot tell. Open the trajectory to mark the answer.",
    fixability.NOT_KNOWN: "It was not tried, or there is no verdict to go by.",
}


def facets_of(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """In the order of the menu. A facet's `meaning` completes "Colour shows …"."""

    def facet(name: str, title: str, meaning: str, styles: Mapping[Any, Style]) -> dict[str, Any]:
        present = {getattr(row, name) for row in rows}
        listed = [value for value in styles if value in present]
        # The last category takes any value that is not listed.
        listed += [_OTHER] * bool(present.difference(listed))
        categories = [
            {"name": str(value), "hint": _HINTS.get(value, ""), **asdict(styles.get(value, PALE))}
            for value in listed
        ]
        return {"name": name, "title": title, "meaning": meaning, "categories": categories}

    untried = all(row.fixable == fixability.NOT_KNOWN for row in rows)
    hint = " (not known here: that takes answers, and a study run with --try-skills)" * untried
    sources = [name for name, _ in Counter(row.data_set for row in rows).most_common(len(STYLES))]
    unknown = {fixability.NOT_KNOWN: PALE}
    return [
        facet(
            "routed_skill",
            "Routed skill",
            "the repair that the router chose next",
            SKILL_STYLES | {table.NO_ROUNDS_LEFT: NEUTRAL, table.NOT_ROUTED: NEUTRAL},
        ),
        facet(
            "fixed_by",
            "Skill that fixed it",
            f"which skill gave a right answer when each was tried at the first failure{hint}",
            SKILL_STYLES
            | {
                fixability.SEVERAL: _VIOLET,
                fixability.NO_SKILL: _RED,
                fixability.ALREADY_RIGHT: NEUTRAL,
            }
            | unknown,
        ),
        facet(
            "fixable",
            "Fixable or not",
            f"whether any skill gave a right answer when each was tried at the first failure{hint}",
            FIXABILITY_STYLES,
        ),
        facet(
            "cause",
            "Cause",
            "why the question's final answer was wrong",
            dict(zip(CAUSES, cycle(STYLES))) | {table.NOT_WRONG: NEUTRAL} | unknown,
        ),
        {
            "name": "confidence",
            "title": "Confidence",
            "meaning": "how likely the gate thought the attempt was right",
            "scale": _CONFIDENCE_SCALE,
        },
        facet(
            "outcome",
            "Outcome",
            "how the question's run ended",
            {"answered": _GREEN, "abstained": _PINK, "unsure": _ORANGE},
        ),
        facet(
            "result",
            "Final answer",
            "whether the run ended right, by the judge and your marks",
            {table.RIGHT: _BLUE, table.WRONG: _RED, table.DECLINED: _GREEN}
            | {table.WRONGLY_DECLINED: _ORANGE, table.CANNOT_TELL: _VIOLET}
            | unknown,
        ),
        facet(
            "round",
            "Round",
            "the round of the attempt, counting the closed-book one",
            dict(zip(sorted({row.round for row in rows}), cycle((_SKY, _VIOLET, *STYLES[1:5])))),
        ),
        facet(
            "data_set",
            "Data set",
            "the data set or topic that the question comes from",
            dict(zip(sorted(sources), STYLES, strict=False)),
        ),
    ]
