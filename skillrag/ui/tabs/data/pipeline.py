"""The step that says which of the user's own retriever and model the app was started with."""

from skillrag.ui.display.rendering import render
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.views import DataViews


def add_step(views: DataViews) -> None:
    service = views.context.service

    def connected(state: DataTabState) -> str:
        return render("data/pipeline", external=service.access.external, runtime=service.runtime)

    views.view("pipeline", "pipeline", connected)
