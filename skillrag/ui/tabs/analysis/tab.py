"""The Analysis tab: the study's report, as tables made here and charts drawn in the browser."""

from dataclasses import asdict
from typing import Any

from skillrag.analysis import fixability, panels
from skillrag.analysis.gate_curves import STAGES
from skillrag.analysis.maps.failure_table import CANNOT_TELL, EVIDENCE
from skillrag.analysis.report import study_report
from skillrag.analysis.separability.controls import CONTROLS
from skillrag.calibration.planted_study import CONDITIONS
from skillrag.loop.methods import METHODS
from skillrag.study.store import READABLE, Study
from skillrag.tasks import Report
from skillrag.ui.display.palette import FIXABILITY_STYLES, NEUTRAL, STYLES, Style
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.context import AppContext
from skillrag.ui.shared.study_view import add_study_view

_MARKUP = (
    '<div class="sv an" data-state="loading" data-outdated>'
    '<p class="sv-status" role="status"></p><div class="an-report"></div></div>'
)
_SCRIPTS = [f"analysis/{name}.js" for name in ("charts", "panels", "layers", "gate", "page")]
# A ring means "now right" and nothing else, so every other marker is filled.
_PANEL_STYLES = FIXABILITY_STYLES | {
    fixability.NOT_KNOWN: Style(NEUTRAL.colour, "square", "■"),
    panels.NOW_RIGHT: Style(STYLES[0].colour, "circle-open", "○"),
    CANNOT_TELL: STYLES[7],
    panels.UNANSWERABLE_DECLINED: STYLES[2],
    panels.UNANSWERABLE_ANSWERED: STYLES[3],
}


def add_tab(context: AppContext) -> None:
    add_study_view(context, "analysis", _MARKUP, _SCRIPTS, _analysis_view)


def _analysis_view(study: Study, request: dict[str, Any], progress: Report) -> dict[str, Any]:
    # The page only counts the errors, and their text may name the server's files.
    report = study_report(study, progress) | {"errors": list(study.errors())}
    groups = {group: asdict(style) for group, style in _PANEL_STYLES.items()}
    names = {"stages": STAGES, "controls": CONTROLS, "groups": groups}
    titles = {it: METHODS[it].title if it in METHODS else "Your log" for it in READABLE}
    page = render(
        "analysis/page",
        report=report,
        methods=titles,
        conditions=CONDITIONS,
        evidence=EVIDENCE,
        **names,
    )
    return {"report": report, "html": page, **names}
