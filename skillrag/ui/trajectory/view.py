"""A board as HTML and map data. While one lane streams, the rest is not worked out again."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar, cast

from skillrag.diagnosis.causes import CAUSES, Cause, cause_of
from skillrag.grading.verdicts import ended_right
from skillrag.loop.conclusion import best_round
from skillrag.loop.methods import METHODS
from skillrag.ui.rendering import render
from skillrag.ui.trajectory.board import Board
from skillrag.ui.trajectory.forking import MAX_ROUNDS_SHOWN
from skillrag.ui.trajectory.lanes import RUN_TITLES, Lane
from skillrag.ui.trajectory.links import Link
from skillrag.ui.trajectory.neighbours import Neighbours, neighbours_of

PAPERS_CASE = Link("starter", "test-040", ("skill", "probing"))

_Value = TypeVar("_Value")


class BoardView:
    def __init__(self, board: Board, controls: bool = True) -> None:
        self.board = board
        self.controls = controls
        """False for a page that no server stands behind."""
        self.marking = controls and not board.access.public
        self._memory: dict[Hashable, tuple[object, object]] = {}

    def head(self, reveal: str = "") -> str:
        board, link = self.board, self.board.link
        offered = [run for run in RUN_TITLES if run in METHODS or run in board.recorded]
        return self._render(
            "head",
            reveal=reveal,
            offered={run: RUN_TITLES[run] for run in offered},
            papers_case=(link.study, link.question_id)
            == (PAPERS_CASE.study, PAPERS_CASE.question_id),
        )

    def lanes(self) -> list[str]:
        lanes = self.board.lanes
        return [self._lane(lane, order, len(lanes) > 1) for order, lane in enumerate(lanes)]

    def confidence(self) -> str:
        return self._render("confidence")

    def paths(self) -> dict[str, Any]:
        board = self.board
        paths = [
            {"name": lane.title, **lane.timeline.path(board.map_for(lane))} for lane in board.lanes
        ]
        return {"paths": paths}

    def neighbours(self, lane: Lane, index: int) -> Neighbours | None:
        find = partial(neighbours_of, self.board, lane, index)
        return self._remembered((lane.key, index), None, find)

    def right(self, lane: Lane) -> bool | None:
        return ended_right(lane.trace, self.board.known)

    def cause(self, lane: Lane) -> Cause | None:
        def find() -> Cause | None:
            collection, change = self.board.collection_of(lane)
            return cause_of(lane.trace, known, None if change else collection)

        known = self.board.known
        return self._remembered((lane.key, "cause"), known, find)

    def _lane(self, lane: Lane, order: int, several: bool) -> str:
        run, board = lane.timeline, self.board

        def draw() -> str:
            rounds = run.trace.rounds if run.trace else ()
            return self._render(
                "lane",
                lane=lane,
                run=run,
                order=order,
                several=several,
                answered_in=rounds.index(best_round(rounds)) if rounds else None,
                forkable=MAX_ROUNDS_SHOWN if self.controls and run.trace else 0,
                change=None if lane.running else board.collection_of(lane)[1],
            )

        state = (run.events, run.message, lane.running, board.known, board.marks, order, several)
        return self._remembered(lane.key, state, draw)

    def _render(self, template: str, **values: object) -> str:
        shared = {"view": self, "board": self.board, "causes": CAUSES, "methods": METHODS}
        return render(f"trajectory/{template}", **shared, **values)

    def _remembered(self, name: Hashable, state: object, make: Callable[[], _Value]) -> _Value:
        if name not in self._memory or self._memory[name][0] != state:
            self._memory[name] = state, make()
        return cast(_Value, self._memory[name][1])
