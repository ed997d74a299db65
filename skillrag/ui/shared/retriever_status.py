"""The line under the retrieval settings, which gets the chosen retriever ready in plain sight."""

import html
from collections.abc import Iterator
from dataclasses import dataclass

from skillrag.retrieval.language import encoder_notice
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.tasks import Progress, Task
from skillrag.ui.server.access import Access

_REFRESH_SECONDS = 0.5


@dataclass
class RetrieverChoice:
    """One visitor's latest choice. Work for an earlier one stops, and keeps what it has done."""

    task: Task[None] | None = None


def statuses(
    choice: RetrieverChoice, access: Access, name: str, settings: Settings
) -> Iterator[str]:
    notices: list[str] = []

    def prepare(task: Task[None]) -> None:
        collection = access.collection_for(name, settings)
        if notice := encoder_notice(collection, settings):
            notices.append(notice)
        if not access.public and (outdated := collection.outdated()):
            notices.append(f"{outdated} See the Your data tab.")
        open_retriever(collection, settings, task.report_or_stop)

    task = choice.task = Task("", prepare, explain=access.explain)
    try:
        while not task.wait(_REFRESH_SECONDS) and choice.task is task:
            yield _lines(notices, task.progress)
        if choice.task is task:
            yield _lines([*notices, task.problem] if task.problem else notices, None)
    finally:
        task.stop()


def _lines(notices: list[str], progress: Progress | None) -> str:
    lines = [("sr-muted sr-notice", notice) for notice in notices]
    if progress and progress.doing:
        count = f": {progress.done:,} of {progress.total:,} {progress.unit}"
        lines.append(("sr-muted", progress.doing + (count if progress.total else "…")))
    return "".join(f'<p class="{classes}">{html.escape(text)}</p>' for classes, text in lines)
