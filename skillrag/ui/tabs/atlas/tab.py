"""The Atlas tab."""

from skillrag.analysis.maps.projection import PROJECTIONS
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.context import AppContext
from skillrag.ui.shared.study_view import add_study_view
from skillrag.ui.tabs.atlas.view import atlas_view

_SCRIPTS = [
    f"atlas/{name}.js"
    for name in ("selection", "map", "canvas", "table", "summary", "export", "page")
]


def add_tab(context: AppContext) -> None:
    add_study_view(context, "atlas", render("atlas", projections=PROJECTIONS), _SCRIPTS, atlas_view)
