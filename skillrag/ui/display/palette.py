"""A colour and a marker shape for each thing on the map, so that colour is never the only cue."""

from dataclasses import dataclass
from itertools import cycle

from skillrag.analysis import fixability
from skillrag.loop.skills import SKILLS


@dataclass(frozen=True)
class Style:
    colour: str
    symbol: str
    """Plotly's name for the shape."""
    glyph: str
    """The same shape in text."""


# Okabe and Ito's colours, which colour-blind readers can tell apart; the blue is lightened so
# that it also shows on a dark page. The last two are ours, for the nine causes.
STYLES = (
    Style("#2B8FD9", "circle", "●"),
    Style("#E69F00", "square", "■"),
    Style("#009E73", "diamond", "◆"),
    Style("#CC79A7", "x", "✖"),
    Style("#D55E00", "triangle-down", "▼"),
    Style("#56B4E9", "pentagon", "⬟"),
    Style("#B8A900", "cross", "✚"),
    Style("#8E6BD8", "hexagon", "⬢"),
    Style("#A9744F", "star", "★"),
)
NEUTRAL = Style("#8B93A1", "triangle-up", "▲")
PALE = Style("#B4BBC6", "circle-open", "○")

SKILL_STYLES = dict(zip(SKILLS, cycle(STYLES)))
FIXABILITY_STYLES = {
    fixability.FIXABLE: STYLES[0],
    fixability.IRREDUCIBLE: STYLES[4],
    fixability.ALREADY_RIGHT: NEUTRAL,
    fixability.NOT_KNOWN: PALE,
}


def skill_style(name: str | None) -> Style:
    return SKILL_STYLES.get(name or "", NEUTRAL)


def skill_colours_css() -> str:
    return "".join(f".sr-skill-{name}{{--c:{it.colour}}}" for name, it in SKILL_STYLES.items())
