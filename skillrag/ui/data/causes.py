"""Step 5: the study's wrong answers by cause, what to change, and the questions behind both."""

from contextlib import suppress
from functools import partial

import gradio as gr

from skillrag.corpus.store import open_collection
from skillrag.diagnosis.advice import Advice, advise, encoders_could_help
from skillrag.diagnosis.breakdown import Breakdown, Graded, breakdown
from skillrag.diagnosis.causes import CAUSES
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.settings import check_choice
from skillrag.study.marks import marks_version
from skillrag.study.store import Study, methods_of
from skillrag.ui.data import actions
from skillrag.ui.data.board import Board, Click, Updates, paged
from skillrag.ui.data.desk import Desk
from skillrag.ui.data.task import Task
from skillrag.ui.rendering import render
from skillrag.ui.shell import Opened

_SHOWN = 8
_JUDGED = {"not judged": None, "right": True, "wrong": False}


def add_step(board: Board) -> None:
    shell = board.shell
    board.view("causes", "causes", _causes)

    def open_trajectory(desk: Desk, click: Click) -> Updates:
        found = _on_show(desk)
        trace = found.study.trace(click.key, found.run)
        return {shell.opened: Opened(found.study.name, trace.id, found.run)}

    board.actions(
        open=open_trajectory,
        atlas=lambda *_: {shell.tabs: gr.Tabs(selected="atlas")},
        method=_choose_method,
        group=_choose_group,
        right=partial(_mark, right=True),
        wrong=partial(_mark, right=False),
        try_encoders=_try_encoders,
        page_answers=lambda desk, click: setattr(desk, "first_answer", click.first),
    )


def _choose_method(desk: Desk, click: Click) -> None:
    check_choice("method", click.key, METHODS)
    desk.run, desk.first_answer = click.key, 0


def _choose_group(desk: Desk, click: Click) -> None:
    desk.group, desk.first_answer = click.key, 0


def _mark(desk: Desk, click: Click, right: bool) -> None:
    actions.mark_answer(_on_show(desk), click.key, right)


def _try_encoders(desk: Desk, click: Click) -> None:
    found = _on_show(desk)
    desk.check_idle("encoders")
    desk.tasks["encoders"] = found, actions.try_encoders(found)


def _on_show(desk: Desk) -> Breakdown:
    if "breakdown" not in desk.kept:
        raise SkillRagError("No study is on show: reload the page.")
    found: Breakdown = desk.kept["breakdown"][1]
    return found


def _causes(desk: Desk) -> str:
    study = Study.open(desk.study)
    methods = methods_of(study)
    run = desk.run if desk.run in methods else next(iter(methods), None)
    task = _grading(desk, study, run)
    # While a new mark is being counted, the last breakdown of the same run stays on show.
    shown, found = desk.kept.get("breakdown", (None, None))
    if task.result:
        if shown != (study.name, run):
            desk.group, desk.first_answer = "", 0
        found, desk.kept["breakdown"] = task.result, ((study.name, run), task.result)
    elif task.problem or shown != (study.name, run):
        return render("data/waiting", task=task)

    advising, encoding = _advising(desk, found), desk.task("encoders", found)
    busy = next((each for each in (encoding, advising) if each and each.running), None)
    encoded = encoding.result if encoding else None
    advice, notices = encoded or (advising.result or [], [])
    groups = _groups(found, advice)
    counts = found.counts()
    worst = max(counts, key=counts.__getitem__) if any(counts.values()) else None
    if desk.group not in groups:
        desk.group = worst or ("not judged" if groups["not judged"] else "right")
    return render(
        "data/causes",
        found=found,
        methods=methods,
        rules=CAUSES,
        counts=counts,
        worst=worst,
        groups=groups,
        group=desk.group,
        page=paged(groups[desk.group], desk.first_answer, _SHOWN),
        advice=advice,
        busy=busy,
        problems=[advising.problem, encoding and encoding.problem, *notices],
        offer_encoders=not busy and bool(notices or not encoded) and encoders_could_help(found),
    )


def _grading(desk: Desk, study: Study, run: str | None) -> Task[Breakdown]:
    name, digest = study.setup.collection, None
    with suppress(SkillRagError):
        digest = open_collection(name).digest
    subject = (study.name, run, len(study.finished()), marks_version(name), digest)
    before, task = desk.tasks.get("breakdown", ((), None))
    same_run = isinstance(before, tuple) and before[:2] == subject[:2]
    # A running study changes all the time, so one grading of it ends before the next begins.
    if task is None or not same_run or (before != subject and not task.running):
        if task:
            task.stop()
        task = Task("Finding causes", lambda report: breakdown(study, run, report))
        desk.tasks["breakdown"] = subject, task
    return task


def _advising(desk: Desk, found: Breakdown) -> Task[list[Advice]]:
    if (task := desk.task("advice", found)) is None:
        for kind in {"advice", "encoders"}.intersection(desk.tasks):
            desk.tasks[kind][1].stop()
        task = Task("Measuring what would help", lambda report: advise(found, False, report))
        desk.tasks["advice"] = found, task
    return task


def _groups(found: Breakdown, advice: list[Advice]) -> dict[str, list[Graded]]:
    by_id = {each.question.id: each for each in found.graded}
    return (
        {name: found.caused_by(name) for name in CAUSES}
        | {name: found.judged(verdict) for name, verdict in _JUDGED.items()}
        | {each.change: [by_id[id_] for id_ in each.helped] for each in advice}
    )
