"""The trajectory tab: open any run, mark it, fork it, and set it beside others."""

import html
import secrets
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlencode

import gradio as gr

from skillrag.errors import SkillRagError
from skillrag.storage.home import STARTER
from skillrag.study.live_runs import Live
from skillrag.ui.access import Access
from skillrag.ui.map_view import map_caption, map_component, point_groups
from skillrag.ui.recordings import Recording
from skillrag.ui.rendering import static_text
from skillrag.ui.shell import ACTION, Opened, Shell, refusal
from skillrag.ui.trajectory import actions, export, live
from skillrag.ui.trajectory.board import Board
from skillrag.ui.trajectory.forking import ForkPoint
from skillrag.ui.trajectory.links import Link, parse_link
from skillrag.ui.trajectory.view import PAPERS_CASE, BoardView

_Updates = dict[Any, Any]


@dataclass
class _Visitor:
    view: BoardView | None = None
    study: str = STARTER
    """The one last opened, even if that failed."""
    drawn: Recording | None = None
    """The study whose points the map holds."""
    listed: tuple[str, int] | None = None
    """The study whose questions the picker holds, and how many."""
    reveal: str = ""


def add_tab(shell: Shell) -> None:
    _TrajectoryTab(shell)


class _TrajectoryTab:
    def __init__(self, shell: Shell) -> None:
        self._shell, self._host, self._access = shell, shell.host, shell.host.access
        visitor = gr.State(_Visitor())
        with gr.Row(equal_height=True):
            self._picker = gr.Dropdown(
                [],
                label="Recorded question",
                container=False,
                scale=8,
                min_width=300,
                elem_id="trajectory-picker",
            )
            case = gr.Button("The paper's case", min_width=160, elem_id="papers-case")
        self._head = _panel("", "trajectory-head", ["actions.js", "address.js"])
        with gr.Row(elem_id="trajectory-body"):
            with gr.Column(scale=2, min_width=320):
                # A list, so that a frame carries only the lane that has changed.
                markup = '<div class="sr-lanes">${value.join("")}</div>'
                self._lanes = _panel([], "lanes", ["actions.js", "disclosures.js"], markup)
            with gr.Column(scale=1, min_width=320, elem_id="trajectory-side"):
                self._confidence = gr.HTML(apply_default_css=False, elem_id="confidence")
                self._map = map_component(None, {}, elem_id="trajectory-map")
                self._caption = gr.HTML(apply_default_css=False)
        self._dialog = _panel(
            {}, "fork", ["fork_dialog.js"], '<dialog class="sr-dialog" aria-label="Fork"></dialog>'
        )

        shown = [self._picker, self._head, self._lanes, self._confidence, self._map, self._caption]
        outputs = [*shown, self._dialog]
        forward = [*shown, shell.study, shell.tabs]
        shell.page.load(self._load, visitor, forward, **ACTION)
        shell.opened.change(self._opened, [visitor, shell.opened], forward, **ACTION)
        # Two events: what only one frame of a stream says may be overtaken by the next frame.
        case.click(self._open_case, visitor, forward, **ACTION).then(
            self._complete_case, visitor, shown, **ACTION
        )
        shell.study.change(self._study_chosen, [visitor, shell.study], shown, **ACTION)
        self._picker.select(self._picked, [visitor, self._picker], shown, **ACTION)
        self._picker.focus(
            lambda it: _picker_update(self._access, it), visitor, self._picker, **ACTION
        )
        self._map.point_click(self._point_clicked, visitor, shown, **ACTION)
        for panel in (self._head, self._lanes, self._dialog):
            panel.act(self._act, visitor, outputs, **ACTION)

    def _load(self, visitor: _Visitor, request: gr.Request) -> Any:
        if link := parse_link(urlencode(dict(request.query_params))):
            return self._bring_forward(visitor, link)
        return gr.skip() if visitor.view else self._open(visitor, Link(STARTER))

    def _opened(self, visitor: _Visitor, opened: Opened | None) -> Any:
        if opened is None:
            return gr.skip()
        link = Link(opened.study, opened.question_id, (opened.run,))
        return self._bring_forward(visitor, link, opened.live)

    def _study_chosen(self, visitor: _Visitor, study: str) -> Any:
        return gr.skip() if study == visitor.study else self._open(visitor, Link(study))

    def _picked(self, visitor: _Visitor, question_id: str | None) -> Any:
        return self._open(visitor, Link(visitor.study, question_id)) if question_id else gr.skip()

    def _point_clicked(self, visitor: _Visitor, click: gr.EventData) -> _Updates:
        return self._open(visitor, Link(visitor.study, str(getattr(click, "id", ""))), reveal=True)

    def _open_case(self, visitor: _Visitor) -> _Updates:
        return self._bring_forward(visitor, Link(PAPERS_CASE.study, PAPERS_CASE.question_id))

    def _complete_case(self, visitor: _Visitor) -> Iterator[_Updates]:
        """Recorded where the study has the runs, and else live."""

        def complete(board: Board) -> Iterator[None]:
            for run in PAPERS_CASE.runs:
                yield from self._show(board, run)

        try:
            yield from self._changing(visitor, complete)
        except SkillRagError as error:
            raise refusal(self._access, error) from error

    def _act(self, visitor: _Visitor, event: gr.EventData) -> Iterator[_Updates]:
        try:
            action = actions.parse_action(getattr(event, "sent", None))
            if visitor.view is None:
                raise SkillRagError("The server no longer knows this page: load it again.")
            board = visitor.view.board
            match action:
                case actions.OpenQuestion(question=question_id):
                    yield self._open(visitor, Link(visitor.study, question_id), reveal=True)
                case actions.OfferFork():
                    point = ForkPoint(board, board.lane(action.lane), action.round)
                    yield self._to_dialog(html=point.html(point.blank_form(), self._host))
                case actions.SubmitFork():
                    yield from self._submit_fork(visitor, board, action)
                case actions.Export(format=format_):
                    file = export.as_json(board) if format_ == "json" else export.as_html(board)
                    yield self._to_dialog(file=asdict(file))
                case _:
                    yield from self._changing(visitor, lambda it: self._change(it, action))
        except SkillRagError as error:
            gr.Warning(html.escape(self._access.explain(error)))
            yield self._to_dialog()

    def _change(self, board: Board, action: actions.Action) -> Iterator[None]:
        match action:
            case actions.ShowRun():
                yield from self._show(board, action.run)
            case actions.RunAgain():
                lane = board.lane(action.lane)
                yield from live.run_method(self._host, board, lane.kind, lane.settings)
            case actions.Close():
                board.remove(board.lane(action.lane))
            case actions.Stop():
                board.stop()
            case actions.MarkAnswer():
                rounds = board.lane(action.lane).timeline.rounds
                if action.round >= len(rounds):
                    raise SkillRagError(f"This run has no round {action.round + 1}.")
                verdict = {"right": True, "wrong": False, "undo": None}[action.verdict]
                board.mark_answer(rounds[action.round].answer, verdict)
            case actions.MarkSupport():
                if not board.passages(board.lane(action.lane), [action.passage]):
                    raise SkillRagError(f"There is no passage {action.passage[:80]!r}.")
                board.mark_support(action.passage, action.on)

    def _show(self, board: Board, run: str) -> Iterator[None]:
        if run in board.shown:
            return
        if run in board.recorded:
            board.add(board.recorded_lane(run))
        else:
            usual = next((lane for lane in board.lanes if not lane.fork), board.lanes[0])
            yield from live.run_method(self._host, board, run, usual.settings)

    def _submit_fork(
        self, visitor: _Visitor, board: Board, action: actions.SubmitFork
    ) -> Iterator[_Updates]:
        point = ForkPoint(board, board.lane(action.lane), action.round)
        if action.action == "find_passages" or point.obstacle(self._host):
            yield self._to_dialog(html=point.html(action.form, self._host))
            return
        try:
            steps = live.run_fork(self._host, board, point.lane, *point.fork(action.form))
        except SkillRagError as error:
            why = self._access.explain(error)
            yield self._to_dialog(html=point.html(action.form, self._host, why))
            return
        yield from self._changing(visitor, lambda _: steps)

    def _changing(
        self, visitor: _Visitor, change: Callable[[Board], Iterator[None]]
    ) -> Iterator[_Updates]:
        """Frames of the board while `change` works on it, for as long as it is the one on show."""
        if (view := visitor.view) is None:
            return
        sent: _Updates = {}
        for _ in change(view.board):
            if visitor.view is view:
                frame = self._frame(visitor, view)
                changed = {part: it for part, it in frame.items() if it != sent.get(part)}
                yield changed | {self._lanes: frame[self._lanes]}
                sent = frame
        # Another action's frame may have overtaken this one's, so end on one that is still true.
        last = None
        while visitor.view and (frame := self._frame(visitor, visitor.view)) != last:
            yield dict(last := frame)

    def _bring_forward(
        self, visitor: _Visitor, link: Link, unstored: Live | None = None
    ) -> _Updates:
        updates = self._open(visitor, link, reveal=True, unstored=unstored)
        if link.study in (names := self._access.study_names()):
            updates[self._shell.study] = gr.update(choices=names, value=link.study)
        return updates | {self._shell.tabs: gr.update(selected="trajectory")}

    def _open(
        self, visitor: _Visitor, link: Link, reveal: bool = False, unstored: Live | None = None
    ) -> _Updates:
        if visitor.view:
            visitor.view.board.stop()
        if link.study in self._access.study_names():
            visitor.study = link.study
        try:
            board = Board.open(link, self._access, unstored)
        except SkillRagError as error:
            return self._failed(visitor, error)
        view = visitor.view = BoardView(board)
        visitor.reveal = secrets.token_hex(4) if reveal else ""
        updates = self._frame(visitor, view)
        updates[self._picker] = _picker_update(
            self._access, visitor, value=board.question.id or None
        )
        if visitor.drawn is not board.recording:
            visitor.drawn = board.recording
            updates[self._map] = gr.update(
                value=updates[self._map], groups=point_groups(board.recording.map)
            )
        return updates | {self._caption: map_caption(board.recording, self._host)}

    def _failed(self, visitor: _Visitor, error: SkillRagError) -> _Updates:
        """The error in place of the runs, with the study's questions still there to pick from."""
        visitor.view = visitor.drawn = None
        why = html.escape(self._access.explain(error))
        return {
            self._head: f'<p class="sr-message sr-bad" role="alert">{why}</p>',
            self._picker: _picker_update(self._access, visitor, value=None),
            self._lanes: [],
            self._map: gr.update(value={}, groups=point_groups(None)),
            self._confidence: "",
            self._caption: "",
        }

    def _frame(self, visitor: _Visitor, view: BoardView) -> _Updates:
        return {
            self._head: view.head(visitor.reveal),
            self._lanes: view.lanes(),
            self._confidence: view.confidence(),
            self._map: view.paths(),
        }

    def _to_dialog(self, **value: object) -> _Updates:
        # An equal value would go unnoticed, as when the same form is opened twice.
        return {self._dialog: {**value, "nonce": secrets.token_hex(4)}}


def _panel(value: Any, elem_id: str, scripts: list[str], markup: str = "${value}") -> gr.HTML:
    return gr.HTML(
        value,
        html_template=markup,
        js_on_load="\n".join(map(static_text, scripts)),
        apply_default_css=False,
        elem_id=elem_id,
    )


def _picker_update(access: Access, visitor: _Visitor, **changes: Any) -> Any:
    """With the study's questions, unless the picker has them. A running study keeps adding some."""
    try:
        study = access.study(visitor.study)
        finished = {id_ for id_, _ in study.finished()}
        if visitor.listed == (study.name, len(finished)):
            return gr.update(**changes)
        questions = [each for each in study.questions() if each.id in finished]
    except SkillRagError:
        questions = []
    visitor.listed = visitor.study, len(questions)
    choices = [(f"{each.id} · {each.question[:200]}", each.id) for each in questions]
    return gr.update(choices=choices, **changes)
