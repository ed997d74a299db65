"""The ways to colour and filter the atlas: each column's categories, styles and meaning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import cycle
from typing import Any

from skillrag.analysis import fixability
from skillrag.analysis.maps import failure_table as table
from skillrag.analysis.maps.failure_table import Row
from skillrag.calibration.planted_study import PLANTED
from skillrag.diagnosis.causes import CAUSES
from skillrag.loop.skills import SKILLS
from skillrag.trace import LOGGED
from skillrag.ui.display.map_data import ACCEPTED_STYLE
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
_UNKNOWN = {fixability.NOT_KNOWN: PALE}
_EVIDENCE_STYLES = dict(zip(table.EVIDENCE.values(), (_BLUE, _ORANGE, _RED, PALE), strict=True))
# Viridis without its darkest end, which would vanish on a dark page.
_CONFIDENCE_SCALE = ["#5B4BA8", "#31789E", "#21A585", "#7AD151", "#EBCB1E"]
_HINTS = {name: f"For when {skill.cause}." for name, skill in SKILLS.items()} | CAUSES
_HINTS |= {
    "answered": "An attempt was confident enough to be given as the answer.",
    "abstained": "The run gave up, since more searching seemed useless.",
    "unsure": "No attempt was confident enough.",
    table.ACCEPTED: "The attempt was confident enough, so no repair followed.",
    table.EVIDENCE["enough"]: "The passages hold all that the question needs.",
    table.EVIDENCE["partial"]: "The passages hold only part of what the question needs.",
    table.EVIDENCE["none"]: "The passages hold none of what the question needs.",
    fixability.FIXABLE: "Some skill, when tried, gave a right answer.",
    fixability.IRREDUCIBLE: "No skill, when tried, gave a right answer.",
    fixability.ALREADY_RIGHT: "The answer was right, and was turned down all the same.",
    table.DECLINED: "The question has no answer, and none was given.",
    table.WRONGLY_DECLINED: "The question has an answer, and none was given.",
    table.CANNOT_TELL: "It is unclear whether this matches the known answer. Open it to mark it.",
    fixability.NOT_KNOWN: "It was not tried, or there is nothing to check it against.",
}
# Where these are all that a column holds, it is not offered.
_EMPTY = {fixability.NOT_KNOWN, table.NO_SOURCE, table.NOT_ROUTED, table.NO_REPAIR, table.ACCEPTED}
_NOT_OFFERED = {LOGGED: ("round", "outcome"), PLANTED: ("round", "outcome", "result", "cause")}


def facets_of(rows: Sequence[Row], kind: str) -> list[dict[str, Any]]:
    """In the order of the menu; the first colours the map. `meaning` completes "Colour shows …"."""

    def facet(name: str, title: str, meaning: str, styles: Mapping[Any, Style]) -> dict[str, Any]:
        present = {getattr(row, name) for row in rows}
        if present <= _EMPTY or name in _NOT_OFFERED.get(kind, ()):
            return {}
        listed = [value for value in styles if value in present]
        # The last category takes any value that is not listed.
        listed += [_OTHER] * bool(present.difference(listed))
        categories = [
            {"name": str(value), "hint": _HINTS.get(value, ""), **asdict(styles.get(value, PALE))}
            for value in listed
        ]
        return {"name": name, "title": title, "meaning": meaning, "categories": categories}

    logged, tried = kind == LOGGED, "gave a right answer when each was tried at the first failure"
    sources = [name for name, _ in Counter(row.data_set for row in rows).most_common(len(STYLES))]
    facets = [
        facet(
            "routed_skill",
            "Suggested skill" if logged else "Routed skill",
            f"the repair, or skill, that {'is suggested' if logged else 'was chosen next'}",
            SKILL_STYLES
            | {table.NO_ROUNDS_LEFT: NEUTRAL, table.NOT_ROUTED: NEUTRAL}
            | {table.NO_REPAIR: ACCEPTED_STYLE, table.ACCEPTED: ACCEPTED_STYLE},
        ),
        facet(
            "evidence",
            "Evidence",
            "whether the passages really held what the question needs",
            _EVIDENCE_STYLES,
        ),
        facet(
            "observed_evidence",
            "Evidence looks",
            "whether the model thinks that the passages hold what the question needs",
            _EVIDENCE_STYLES,
        ),
        facet(
            "fixed_by",
            "Skill that fixed it",
            f"which skill {tried}",
            SKILL_STYLES
            | {fixability.SEVERAL: _VIOLET, fixability.NO_SKILL: _RED}
            | {fixability.ALREADY_RIGHT: NEUTRAL, **_UNKNOWN},
        ),
        facet("fixable", "Fixable or not", f"whether any skill {tried}", FIXABILITY_STYLES),
        facet(
            "result",
            "Final answer",
            "whether the question ended right, by its known answers and your marks",
            {table.RIGHT: _BLUE, table.WRONG: _RED, table.DECLINED: _GREEN}
            | {table.WRONGLY_DECLINED: _ORANGE, table.CANNOT_TELL: _VIOLET, **_UNKNOWN},
        ),
        facet(
            "cause",
            "Cause",
            "why the question's final answer was wrong",
            dict(zip(CAUSES, cycle(STYLES))) | {table.NOT_WRONG: NEUTRAL} | _UNKNOWN,
        ),
        {
            "name": "confidence",
            "title": "Confidence",
            "meaning": "how likely the answer seemed to be right",
            "scale": _CONFIDENCE_SCALE,
        },
        facet(
            "gate",
            "Suspect or not" if logged else "Accepted or not",
            "whether the answer seemed likely enough to be right",
            {table.TURNED_DOWN: _RED, table.SUSPECT: _RED}
            | {table.ACCEPTED: _BLUE, table.LOOKS_FINE: _BLUE},
        ),
        facet(
            "outcome",
            "Outcome",
            "how the question's run ended",
            {"answered": _GREEN, "abstained": _PINK, "unsure": _ORANGE},
        ),
        facet(
            "round",
            "Round",
            "the attempt's number, counting the one made before any search",
            dict(zip(sorted({row.round for row in rows}), cycle((_SKY, _VIOLET, *STYLES[1:5])))),
        ),
        facet(
            "data_set",
            "Written by" if logged else "Data set",
            "who wrote the answer" if logged else "the data set or topic of the question",
            dict(zip(sorted(sources), STYLES, strict=False)),
        ),
    ]
    return [each for each in facets if each]
