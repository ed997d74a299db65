"""HTML from templates. Every value is escaped, so text from anywhere stays text."""

from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from skillrag.corpus.terms import terms, words
from skillrag.loop.skills import SKILLS
from skillrag.ui.display.palette import skill_style

STATIC = Path(__file__).parents[1] / "static"


def render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def static_text(*names: str) -> str:
    return "".join((STATIC / name).read_text(encoding="utf-8") for name in names)


@lru_cache(maxsize=1024)  # A streamed run draws the same passages in every frame.
def marked(text: str, query: str) -> Markup:
    """The text with the words that the query matched highlighted."""
    wanted, pieces, end = set(terms(query)), [], 0
    for word in words(text):
        if wanted.intersection(terms(word.group())):
            pieces += [escape(text[end : word.start()]), Markup("<mark>%s</mark>") % word.group()]
            end = word.end()
    return Markup().join([*pieces, text[end:]])


_templates = Environment(
    loader=FileSystemLoader(STATIC.with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(marked=marked, percent=lambda share: f"{100 * share:.1f}%")
_templates.globals.update(skill_style=skill_style, skills=SKILLS)
