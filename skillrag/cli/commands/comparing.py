"""The command that says whether a change helped. It loads no model."""

from argparse import ArgumentTypeError, Namespace
from contextlib import suppress
from typing import Any

from skillrag.analysis.comparison import Pair, StudyComparison, compare_studies, setting_text
from skillrag.cli import tables
from skillrag.cli.arguments import Commands, count
from skillrag.cli.terminal import visible
from skillrag.diagnosis.breakdown import Graded
from skillrag.errors import CheckFailedError
from skillrag.grading.verdicts import declined
from skillrag.study.store import Study
from skillrag.tasks import progress_bar


def add_to(commands: Commands) -> None:
    command = commands.add(compare, "Compare two studies, question by question.")
    command.add_argument("before", metavar="A", help="the study before a change, or STUDY:METHOD")
    command.add_argument("after", metavar="B", help="the study after it, or STUDY:METHOD")
    command.add_argument(
        "--max-drop",
        type=_share,
        metavar="X",
        help="exit with 1 if B's share of right answers is lower than A's by more than X, "
        "such as 0.05",
    )
    command.add_argument(
        "--limit", type=count, default=5, metavar="N", help="questions printed a list; default: 5"
    )


def compare(arguments: Namespace) -> dict[str, Any]:
    before, _, before_run = arguments.before.partition(":")
    after, _, after_run = arguments.after.partition(":")
    with progress_bar() as report:
        found = compare_studies(
            Study.open(before), Study.open(after), before_run, after_run, report
        )
    _show(found, arguments.limit)
    result = found.to_dict()
    if arguments.max_drop is None:
        return result
    if failure := found.failure(arguments.max_drop):
        raise CheckFailedError(failure, result | {"passed": False})
    print(f"\nPassed: the share of right answers fell by no more than {arguments.max_drop:g}.")
    return result | {"passed": True}


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a share from 0 to 1: write 5 points as 0.05")


def _show(found: StudyComparison, limit: int) -> None:
    print(found.verdict, *found.notices(), sep="\n")
    if changes := found.setup_changes():
        rows = [
            [name, *(visible(setting_text(it)) for it in values)]
            for name, values in changes.items()
        ]
        tables.show_table(["What differs", *found.names], rows)
    else:
        print("\nThe two were set up alike.")
    rows = [[it.title, *it.cells(), str(it.change.n)] for it in found.differences.values()]
    tables.show_table(["", *found.names, "change", "95% interval", "questions"], rows)
    if causes := found.causes():
        counts = [[name, *both] for name, both in causes.items()]
        tables.show_table(["Wrong answers by cause", *found.names], counts)
    if moves := found.moves():
        print("\nHow they moved")
        for (before, after), pairs in moves.items():
            print(f"  {len(pairs)}: {before} -> {after}")
    _show_pairs("Broken", found.broken, limit)
    _show_pairs("Fixed", found.fixed, limit)


def _show_pairs(heading: str, pairs: list[Pair], limit: int) -> None:
    if pairs:
        print(f"\n{heading}")
    for pair in pairs[:limit]:
        print(visible(f"  {pair.id}: {pair.before.question.question}"))
        print(visible(f"    before: {_said(pair.before)}\n    after:  {_said(pair.after)}"))
    if len(pairs) > limit:
        print(f"  And {len(pairs) - limit} more: raise --limit.")


def _said(each: Graded) -> str:
    said = "declined" if declined(each.trace) else " ".join(each.trace.answer.split())
    return f"{said} ({each.cause.name})" if each.cause else said
