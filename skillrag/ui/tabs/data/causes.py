"""Step 5: the study's wrong answers by cause, what to change, and the questions behind both."""

from contextlib import suppress
from functools import partial
from typing import Literal

import gradio as gr

from skillrag.corpus.store import open_collection
from skillrag.diagnosis.advice import Advice, advise, encoders_could_help
from skillrag.diagnosis.breakdown import Breakdown, Graded, breakdown
from skillrag.diagnosis.causes import CAUSES
from skillrag.errors import SkillRagError
from skillrag.loop.methods import METHODS
from skillrag.settings import check_choice
from skillrag.study.marks import mark_run, marks_version
from skillrag.study.store import Study, methods_of
from skillrag.tasks import Task
from skillrag.ui.display.rendering import render
from skillrag.ui.shared.context import RunToOpen
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.views import DataViews, Updates, paged

_SHOWN = 8
_TO_MARK = ("cannot tell", "not judged")


def add_step(views: DataViews) -> None:
    context = views.context
    views.view("causes", "causes", _causes)

    def open_trajectory(state: DataTabState, *, key: str) -> Updates:
        found = _on_show(state)
        trace = found.study.trace(key, found.run)
        return {context.opened: RunToOpen(found.study.name, trace.id, found.run)}

    views.actions(
        open=open_trajectory,
        atlas=lambda *_: {context.tabs: gr.Tabs(selected="atlas")},
        method=_choose_method,
        group=_choose_group,
        right=partial(_mark, True),
        wrong=partial(_mark, False),
        review=_review,
        undo_review=_undo_review,
        try_encoders=_try_encoders,
    )


def _choose_method(state: DataTabState, *, key: str) -> None:
    check_choice("method", key, METHODS)
    state.run, state.first["answers"], state.reviewed = key, 0, {}


def _choose_group(state: DataTabState, *, key: str) -> None:
    state.group, state.first["answers"], state.reviewed = key, 0, {}


def _mark(right: bool | None, state: DataTabState, *, key: str) -> None:
    found = _on_show(state)
    mark_run(found.collection_name, found.study.trace(key, found.run), right)


def _review(state: DataTabState, *, key: str, verdict: Literal["right", "wrong", "skip"]) -> None:
    # A second key, pressed before the next answer was drawn, was not meant for this one.
    if state.reviewed.get(key) is not None:
        return
    right = None if verdict == "skip" else verdict == "right"
    if right is not None:
        _mark(right, state, key=key)
    state.reviewed.pop(key, None)
    state.reviewed[key] = right


def _undo_review(state: DataTabState) -> None:
    if state.reviewed:
        key, right = state.reviewed.popitem()
        if right is not None:
            _mark(None, state, key=key)


def _to_review(state: DataTabState, group: list[Graded]) -> list[Graded]:
    """Skipped answers come last. Marked ones go at once, before the causes are found again."""
    by_id = {each.question.id: each for each in group}
    skipped = [id_ for id_, right in state.reviewed.items() if right is None and id_ in by_id]
    return [by_id[id_] for id_ in [*(it for it in by_id if it not in state.reviewed), *skipped]]


def _try_encoders(state: DataTabState) -> None:
    found = _on_show(state)
    state.check_idle("encoders")
    notices: list[str] = []  # Why any retriever could not be tried.
    work = partial(advise, found, True)
    state.start(
        "encoders", found, "Trying encoders", lambda it: (work(it, notices.append), notices)
    )


def _on_show(state: DataTabState) -> Breakdown:
    if state.breakdown is None:
        raise SkillRagError("No study is on show: reload the page.")
    return state.breakdown


def _causes(state: DataTabState) -> str:
    study = Study.open(state.study)
    methods = methods_of(study)
    run = state.run if state.run in methods else next(iter(methods), None)
    task = _grading(state, study, run)
    # While a new mark is being counted, the last breakdown of the same run stays on show.
    before = state.breakdown
    same_run = before and (before.study.name, before.run) == (study.name, run)
    if task.result:
        if not same_run:
            _choose_group(state, key="")
        state.breakdown = task.result
    elif task.problem or not same_run:
        return render("data/waiting", task=task)

    found = _on_show(state)
    advising, encoding = _advising(state, found), state.task("encoders", found)
    busy = next((each for each in (encoding, advising) if each and each.running), None)
    encoded = encoding.result if encoding else None
    advice, notices = encoded or (advising.result or [], [])
    groups = _groups(found, advice)
    counts = found.counts()
    if state.group not in groups:
        first = [max(counts, key=counts.__getitem__), *_TO_MARK]
        state.group = next((name for name in first if groups[name]), "right")
    return render(
        "data/causes",
        found=found,
        methods=methods,
        rules=CAUSES,
        counts=counts,
        commonest=found.commonest(),
        to_review=_to_review(state, groups[state.group]) if state.group in _TO_MARK else None,
        can_undo=bool(state.reviewed),
        groups=groups,
        group=state.group,
        page=paged(state, "answers", groups[state.group], _SHOWN),
        advice=advice,
        busy=busy,
        problems=[advising.problem, encoding and encoding.problem, *notices],
        offer_encoders=not busy and bool(notices or not encoded) and encoders_could_help(found),
    )


def _grading(state: DataTabState, study: Study, run: str | None) -> Task[Breakdown]:
    name, digest = study.setup.collection, None
    with suppress(SkillRagError):
        digest = open_collection(name).digest
    subject = (study.name, run, len(study.finished()), marks_version(name), digest)
    task = state.tasks.get("breakdown")
    # A running study changes all the time, so one grading of it ends before the next begins.
    if task and task.subject[:2] == subject[:2] and (task.running or task.subject == subject):
        return task
    return state.start("breakdown", subject, "Finding causes", partial(breakdown, study, run))


def _advising(state: DataTabState, found: Breakdown) -> Task[list[Advice]]:
    if task := state.task("advice", found):
        return task
    state.stop("encoders")
    return state.start("advice", found, "Measuring what would help", partial(advise, found, False))


def _groups(found: Breakdown, advice: list[Advice]) -> dict[str, list[Graded]]:
    by_id = {each.question.id: each for each in found.graded}
    return (
        {name: found.caused_by(name) for name in CAUSES}
        | {"right": found.judged(True), "wrong": found.judged(False)}
        | {"cannot tell": [each for each in found.graded if each.judgement.cannot_tell]}
        | {"not judged": [each for each in found.judged(None) if not each.judgement.cannot_tell]}
        | {each.change: [by_id[id_] for id_ in each.helped] for each in advice}
    )
