"""The Analysis tab: the study's report, as tables made here and charts drawn in the browser."""

from dataclasses import asdict
from typing import Any

from skillrag.analysis.gate_curves import STAGES
from skillrag.analysis.report import study_report
from skillrag.analysis.separability.claim import CONTROLS
from skillrag.loop.methods import METHODS
from skillrag.study.store import Study
from skillrag.ui.display.palette import FIXABILITY_STYLES
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.context import AppContext
from skillrag.ui.shared.study_view import add_study_view

_MARKUP = (
    '<div class="sv an" data-state="loading">'
    '<p class="sv-status" role="status"></p><div class="an-report"></div></div>'
)
_SCRIPTS = [f"analysis/{name}.js" for name in ("charts", "panels", "layers", "gate", "page")]


def add_tab(context: AppContext) -> None:
    add_study_view(context, "analysis", _MARKUP, _SCRIPTS, _analysis_view)


def _analysis_view(study: Study, request: dict[str, Any]) -> dict[str, Any]:
    # The page only counts the errors, and their text may name the server's files.
    report = study_report(study) | {"errors": list(study.errors())}
    kinds = {kind: asdict(style) for kind, style in FIXABILITY_STYLES.items()}
    names = {"stages": STAGES, "controls": CONTROLS, "kinds": kinds}
    page = render("analysis/page", report=report, methods=METHODS, **names)
    return {"report": report, "html": page, **names}
