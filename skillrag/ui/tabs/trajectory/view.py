"""A comparison as HTML and map data. While one column streams, the rest is not worked out again."""

import secrets
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from skillrag.diagnosis.causes import CAUSES, Cause, cause_of
from skillrag.diagnosis.forks import fork_finding
from skillrag.grading.verdicts import final_answer
from skillrag.loop.methods import METHODS
from skillrag.trace import LOGGED
from skillrag.ui.display.rendering import render
from skillrag.ui.server.background_run import BackgroundRun
from skillrag.ui.tabs.trajectory.columns import RUN_DESCRIPTIONS, RUN_TITLES, RunColumn
from skillrag.ui.tabs.trajectory.comparison import RunComparison
from skillrag.ui.tabs.trajectory.forking import MAX_ROUNDS_SHOWN, NO_COLLECTION
from skillrag.ui.tabs.trajectory.links import Link
from skillrag.ui.tabs.trajectory.neighbours import Neighbours, neighbours_of

PAPERS_CASE = Link("starter", "test-040", ("skill", "probing"))

_Value = TypeVar("_Value")


class ComparisonView:
    def __init__(self, comparison: RunComparison, controls: bool = True) -> None:
        self.comparison = comparison
        self.controls = controls
        """False for a page that no server stands behind."""
        self.marking = controls and not comparison.access.public
        self.key = secrets.token_hex(16)
        """Under which the tab remembers it."""
        self.work: list[BackgroundRun] = []
        self._memory: dict[Hashable, tuple[object, object]] = {}

    def head(self, reveal: str = "") -> str:
        link, runnable = self.comparison.link, METHODS if self.comparison.can_search else ()
        available = {*runnable, *self.comparison.recorded}
        offered = {run: it for run, it in RUN_TITLES.items() if run in available}
        case = replace(link, runs=PAPERS_CASE.runs) == PAPERS_CASE
        return self._render(
            "head", reveal=reveal, offered=offered, about=RUN_DESCRIPTIONS, papers_case=case
        )

    def columns(self) -> list[str]:
        columns = self.comparison.columns
        return [self._column(each, order, len(columns) > 1) for order, each in enumerate(columns)]

    def confidence(self) -> str:
        return self._render("confidence")

    def paths(self) -> dict[str, Any]:
        columns, map_for = self.comparison.columns, self.comparison.map_for
        paths = [{"name": each.title, **each.timeline.path(map_for(each))} for each in columns]
        return {"paths": paths}

    def neighbours(self, column: RunColumn, index: int) -> Neighbours | None:
        find = partial(neighbours_of, self.comparison, column, index)
        return self._remembered((column.key, index), None, find)

    def cause(self, column: RunColumn) -> Cause | None:
        def find() -> Cause | None:
            return cause_of(column.trace, known, self.comparison.collection_as_seen(column))

        known = self.comparison.known
        return self._remembered((column.key, "cause"), known, find)

    def _column(self, column: RunColumn, order: int, several: bool) -> str:
        run, comparison = column.timeline, self.comparison

        def draw() -> str:
            return self._render(
                "column",
                column=column,
                run=run,
                order=order,
                several=several,
                final_answer=run.trace and final_answer(run.trace),
                forkable=MAX_ROUNDS_SHOWN
                if self.controls and run.trace and comparison.can_search
                else 0,
                no_collection="" if comparison.can_search or not self.marking else NO_COLLECTION,
                finding=self._finding(column),
                change=None if column.running else comparison.collection_of(column)[1],
            )

        progress = run.events, run.message, column.running
        state = progress, comparison.known, comparison.marks, order, several
        return self._remembered(column.key, state, draw)

    def _finding(self, column: RunColumn) -> str:
        """What a skill would have done for a logged answer."""
        trace, comparison = column.timeline.trace, self.comparison
        if not (trace and trace.method == LOGGED and trace.fork):
            return ""
        return fork_finding(trace, comparison.known, comparison.collection_as_seen(column))

    def _render(self, template: str, **values: object) -> str:
        shared = {"view": self, "comparison": self.comparison, "causes": CAUSES, "methods": METHODS}
        return render(f"trajectory/{template}", **shared, **values)

    def _remembered(self, name: Hashable, state: object, make: Callable[[], _Value]) -> _Value:
        if name not in self._memory or self._memory[name][0] != state:
            self._memory[name] = state, make()
        return cast(_Value, self._memory[name][1])
