"""The line under the retrieval settings, which gets the chosen retriever ready in plain sight."""

import html
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from skillrag.retrieval.language import encoder_notice
from skillrag.retrieval.registry import open_retriever
from skillrag.settings import Settings
from skillrag.tasks import Progress
from skillrag.ui.access import Access

_REFRESH_SECONDS = 0.5


@dataclass
class Choosing:
    """One visitor's latest choice. Work for an earlier one stops, and keeps what it has done."""

    turn: int = 0


class _Superseded(Exception):
    pass


def statuses(choosing: Choosing, access: Access, name: str, settings: Settings) -> Iterator[str]:
    choosing.turn += 1
    turn, wanted = choosing.turn, True
    progress: Progress | None = None
    notices: list[str] = []

    def report(now: Progress) -> None:
        nonlocal progress
        progress = now
        if not wanted:
            raise _Superseded

    def prepare() -> None:
        collection = access.collection_for(name, settings)
        if notice := encoder_notice(collection, settings):
            notices.append(notice)
        open_retriever(collection, settings, report)

    worker = ThreadPoolExecutor(1)
    try:
        work = worker.submit(prepare)
        while not wait([work], _REFRESH_SECONDS).done and choosing.turn == turn:
            yield _lines(notices, progress)
        if choosing.turn == turn:
            error = work.exception()
            yield _lines([*notices, access.explain(error)] if error else notices, None)
    finally:
        wanted = False
        worker.shutdown(wait=False)


def _lines(notices: list[str], progress: Progress | None) -> str:
    lines = [("sr-muted sr-notice", notice) for notice in notices]
    if progress:
        count = f": {progress.done:,} of {progress.total:,} {progress.unit}"
        lines.append(("sr-muted", progress.doing + (count if progress.total else "…")))
    return "".join(f'<p class="{classes}">{html.escape(text)}</p>' for classes, text in lines)
