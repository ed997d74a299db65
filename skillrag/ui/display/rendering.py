"""HTML from templates. Every value is escaped, so text from anywhere stays text."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skillrag.loop.skills import SKILLS
from skillrag.study.logs.observing import observer_warning
from skillrag.trace import LOGGED
from skillrag.ui.display import wording
from skillrag.ui.display.answers import answer_html
from skillrag.ui.display.palette import skill_style
from skillrag.ui.display.passages import marked, with_code

STATIC = Path(__file__).parents[1] / "static"


def render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def static_text(*names: str) -> str:
    return "".join((STATIC / name).read_text(encoding="utf-8") for name in names)


_templates = Environment(
    loader=FileSystemLoader(STATIC.with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    answer=answer_html,
    marked=marked,
    with_code=with_code,
    percent=lambda share: f"{100 * share:.1f}%",
)
_templates.globals.update(
    skill_style=skill_style,
    skills=SKILLS,
    logged=LOGGED,
    observer_warning=observer_warning,
    skill_actions=wording.SKILL_ACTIONS,
    gates=wording.GATES,
    gate_words=wording.gate_words,
    evidence_sentence=wording.evidence_sentence,
    backed_sentence=wording.backed_sentence,
    diagnosis=wording.diagnosis,
)
