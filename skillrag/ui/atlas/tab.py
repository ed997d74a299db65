"""The Atlas tab."""

from skillrag.analysis.maps.projection import PROJECTIONS
from skillrag.ui.atlas.view import atlas_view
from skillrag.ui.rendering import render
from skillrag.ui.shell import Shell
from skillrag.ui.study_view import add_study_view

_SCRIPTS = [
    f"atlas/{name}.js"
    for name in ("selection", "map", "canvas", "table", "summary", "export", "page")
]


def add_tab(shell: Shell) -> None:
    add_study_view(shell, "atlas", render("atlas", projections=PROJECTIONS), _SCRIPTS, atlas_view)
