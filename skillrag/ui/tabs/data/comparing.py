"""The last step: two studies side by side, and what the change between them fixed and broke."""

from dataclasses import replace
from functools import partial
from typing import Literal

from skillrag.analysis.comparison import Pair, StudyComparison, compare_studies, setting_text
from skillrag.errors import SkillRagError
from skillrag.study.store import Study, methods_of, study_names, study_path
from skillrag.tasks import Task
from skillrag.ui.display.rendering import render
from skillrag.ui.display.timeline import Timeline
from skillrag.ui.shared.context import RunToOpen
from skillrag.ui.tabs.data.causes import version_of
from skillrag.ui.tabs.data.plans import study_progress
from skillrag.ui.tabs.data.state import DataTabState
from skillrag.ui.tabs.data.views import DataViews, Updates, paged

_Side = Literal["before", "after"]
_CHANGES = ("broken", "fixed", "still wrong", "still right", "not judged")
_SHOWN = 8


def add_step(views: DataViews) -> None:
    context = views.context

    def open_trajectory(state: DataTabState, *, key: str, side: _Side) -> Updates:
        if (task := state.tasks.get("difference")) is None or task.result is None:
            raise SkillRagError("No comparison is on show: reload the page.")
        found = getattr(task.result, side)
        return {context.opened: RunToOpen(found.study.name, key, found.run)}

    views.view("difference", "compare", _view)
    views.actions(
        compare_study=_choose_study,
        compare_group=_choose_group,
        compare_question=_choose_question,
        open_compared=open_trajectory,
    )


def _choose_study(state: DataTabState, *, key: str, side: _Side, method: str = "") -> None:
    state.compared = state.compared | {side: (Study.open(key).name, method)}
    _choose_group(state, key="")


def _choose_group(state: DataTabState, *, key: str) -> None:
    state.change_shown, state.pair_shown, state.first["pairs"] = key, "", 0


def _choose_question(state: DataTabState, *, key: str) -> None:
    state.pair_shown = "" if key == state.pair_shown else key


def _view(state: DataTabState) -> str:
    names, trial = study_names(), state.task("trial", state.compared.get("after", ("",))[0])
    if trial and trial.running:
        return render("data/trial", run=trial, before=state.compared["before"][0])
    chosen = _chosen(state, names)
    studies = {side: Study.open(name) for side, (name, _) in chosen.items()}
    task = _comparing(state, studies, chosen) if len(studies) == 2 else None
    found: StudyComparison | None = task.result if task else None
    groups = _groups(found) if found else {}
    if state.change_shown not in groups:
        state.change_shown = next(iter(groups), "")
    pairs = groups.get(state.change_shown, [])
    return render(
        "data/difference",
        names=names,
        studies={side: (it.name, methods_of(it)) for side, it in studies.items()},
        trial=trial,
        task=task,
        found=found,
        setting_text=setting_text,
        changes=_CHANGES,
        groups=groups,
        group=state.change_shown,
        page=paged(state, "pairs", pairs, _SHOWN),
        shown=state.pair_shown,
        timelines=next((_timelines(it) for it in pairs if it.id == state.pair_shown), {}),
    )


def _chosen(state: DataTabState, names: list[str]) -> dict[str, tuple[str, str]]:
    """By default, the study on show after the latest other one of its collection."""
    chosen = {side: it for side, it in state.compared.items() if it[0] in names}
    after = Study.open(chosen.setdefault("after", (state.study, ""))[0])
    if "before" not in chosen:
        collection = after.setup.collection
        others = [it.name for it in study_progress() if it.collection == collection]
        if earlier := [name for name in others if name != after.name]:
            chosen["before"] = max(earlier, key=lambda it: study_path(it).stat().st_mtime), ""
    return chosen


def _comparing(
    state: DataTabState, studies: dict[str, Study], chosen: dict[str, tuple[str, str]]
) -> Task[StudyComparison]:
    sides = studies["before"], studies["after"]
    subject = (chosen, *map(version_of, sides))
    task = state.tasks.get("difference")
    # A running study changes all the time, so one comparison of it ends before the next begins.
    if task and task.subject[0] == chosen and (task.running or task.subject == subject):
        return task
    work = partial(compare_studies, *sides, chosen["before"][1], chosen["after"][1])
    return state.start("difference", subject, "Comparing", work)


def _groups(found: StudyComparison) -> dict[str, list[Pair]]:
    by_change = {change: pairs for change in _CHANGES if (pairs := found.changed(change))}
    return by_change | {" → ".join(move): pairs for move, pairs in found.moves().items()}


def _timelines(pair: Pair) -> dict[str, str]:
    sides = {"before": pair.before, "after": pair.after}
    # With a key of its own, a timeline would count as changed whenever it is drawn.
    return {
        side: replace(Timeline.of(it.trace, it.question), key=f"{side}-{pair.id}").html()
        for side, it in sides.items()
    }
