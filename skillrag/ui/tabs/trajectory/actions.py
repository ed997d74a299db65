"""What the tab's controls may ask of the comparison on show.

A handler returns a link to open, a value for the dialog, or the steps of a change as it is made.
"""

from collections.abc import Iterator

from pydantic import NonNegativeInt

from skillrag.errors import SkillRagError
from skillrag.ui.bridge import Handler
from skillrag.ui.tabs.trajectory.comparison import RunComparison
from skillrag.ui.tabs.trajectory.export import export
from skillrag.ui.tabs.trajectory.forking import ForkForm, ForkPoint
from skillrag.ui.tabs.trajectory.links import Link


def _open(comparison: RunComparison, *, question: str) -> Link:
    return Link(comparison.link.study, question)


def _offer_fork(
    comparison: RunComparison, *, column: str, round: NonNegativeInt, form: ForkForm | None = None
) -> dict[str, str]:
    point = ForkPoint(comparison, comparison.column(column), round)
    return {"html": point.html(form or point.blank_form())}


def _fork(
    comparison: RunComparison, *, column: str, round: NonNegativeInt, form: ForkForm
) -> dict[str, str] | Iterator[None]:
    point = ForkPoint(comparison, comparison.column(column), round)
    if point.obstacle():
        return {"html": point.html(form)}
    try:
        return comparison.run_fork(point.column, *point.fork(form))
    except SkillRagError as error:
        return {"html": point.html(form, comparison.access.explain(error))}


ACTIONS: dict[str, Handler] = {
    "open": _open,
    "show": RunComparison.show,
    "run_live": RunComparison.run_again,
    "close": RunComparison.close,
    "stop": RunComparison.stop,
    "mark_answer": RunComparison.mark_answer,
    "mark_support": RunComparison.mark_support,
    "offer_fork": _offer_fork,
    "fork": _fork,
    "export": export,
}
