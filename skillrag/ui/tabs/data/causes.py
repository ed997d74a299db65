"""The step for a study's wrong answers by cause, what to change, and the questions behind both."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Literal

import gradio as gr

from skillrag.analysis.summary import summarise
from skillrag.corpus.store import open_collection
from skillrag.diagnosis import causes
from skillrag.diagnosis.advice import Advice, advise, encoders_could_help
from skillrag.diagnosis.breakdown import Breakdown, Graded, breakdown
from skillrag.diagnosis.causes import CAUSES
from skillrag.errors import SkillRagError
from skillrag.loop.runtime import Runtime
from skillrag.settings import check_choice
from skillrag.study.logs.importing import writers_of
from skillrag.study.marks import mark_run, marks_version
from skillrag.study.store import READABLE, Study, methods_of
from skillrag.tasks import Task
from skillrag.ui.display.rendering import render
from skillrag.ui.report import report_html
from skillrag.ui.shared.context import RunToOpen
from skillrag.ui.tabs.data.plans import start_trial, trial_name
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.views import DataViews, Updates, paged

_SHOWN = 8
_TO_MARK = ("suspect", "cannot tell", "not judged")
_STAGES = {
    "Your documents": (causes.NOT_IN_COLLECTION, causes.SPLIT),
    "The search": (causes.NOT_IN_PASSAGES, causes.MISSED, causes.NEVER_RETRIEVED, causes.BELOW_CUT),
    "The prompt and the model": (causes.DROPPED, causes.NOT_USED),
}
_LAST_STAGE = "Deciding when to answer"


def add_step(views: DataViews) -> None:
    context = views.context
    views.view("causes", "causes", lambda state: _causes(state, context.service.runtime))

    def open_trajectory(state: DataTabState, *, key: str) -> Updates:
        found = _on_show(state)
        trace = found.study.trace(key, found.run)
        return {context.opened: RunToOpen(found.study.name, trace.id, found.run)}

    def try_advice(state: DataTabState, *, key: str) -> None:
        found, service = _on_show(state), context.service
        changes = next((it.settings for it in state.advice if it.change == key), None)
        if not changes:
            raise SkillRagError("That advice is no longer on show.")
        # The second click of a double click finds it running.
        if not ((task := state.tasks.get("trial")) and task.running):
            name = trial_name(found.study, changes)
            task = start_trial(service, found.study, found.run, name, changes)
            state.started = state.tasks["trial"] = task
            state.compared = {"before": (found.study.name, found.run), "after": (name, found.run)}
        state.step, state.change_shown, state.pair_shown = "compare", "", ""

    def collect_report(state: DataTabState) -> Updates:
        if (task := state.tasks.get("report")) and task.result:
            del state.tasks["report"]
            return views.download(f"{task.subject}-report.html", task.result)
        return None

    views.before_drawing(collect_report)
    views.actions(
        try_advice=try_advice,
        report=_write_report,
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


def version_of(study: Study) -> object:
    """Changes with whatever a verdict or a cause rests on."""
    name, digest = study.setup.collection, None
    with suppress(SkillRagError):
        digest = open_collection(name).digest
    return len(study.finished()), study.revision(), name, marks_version(name), digest


def _write_report(state: DataTabState) -> None:
    study = _on_show(state).study
    if not ((task := state.tasks.get("report")) and task.running):
        doing = "Writing the report. Its map can take half a minute"
        state.start("report", study.name, doing, lambda _: report_html(summarise(study)))


def _choose_method(state: DataTabState, *, key: str) -> None:
    check_choice("method", key, READABLE)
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


def _causes(state: DataTabState, runtime: Runtime | None) -> str:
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
    state.advice, groups = advice, _groups(found, advice)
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
        writers=writers_of(study),
        stages=_by_stage(counts),
        other_model=runtime and runtime.model.info.revision != study.setup.weights,
        reporting=state.task("report", study.name),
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


def _by_stage(names: Iterable[str]) -> dict[str, list[str]]:
    stages: dict[str, list[str]] = {stage: [] for stage in (*_STAGES, _LAST_STAGE)}
    for name in names:
        stages[next((it for it in _STAGES if name in _STAGES[it]), _LAST_STAGE)].append(name)
    return stages


def _grading(state: DataTabState, study: Study, run: str | None) -> Task[Breakdown]:
    subject = (study.name, run, version_of(study))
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
        | {"suspect": found.suspects()}
        | {"cannot tell": [each for each in found.graded if each.judgement.cannot_tell]}
        | {"not judged": [each for each in found.judged(None) if not each.judgement.cannot_tell]}
        | {each.change: [by_id[id_] for id_ in each.helped] for each in advice}
    )
