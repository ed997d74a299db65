"""A study's summary as plain text."""

from skillrag.analysis.summary import Summary, percent
from skillrag.cli import tables
from skillrag.cli.terminal import visible
from skillrag.diagnosis.breakdown import Graded
from skillrag.grading.verdicts import declined

_SHOWN = 5


def show_summary(summary: Summary) -> None:
    found = summary.found
    print(visible(f"{found.study.name}: {summary.about}\n"))
    print(visible("\n".join([summary.verdict, *summary.findings])))
    if len(summary.methods) > 1:
        rows = [[name, it and percent(it), it and it.n] for name, it in summary.methods.items()]
        tables.show_table(["Method", "right", "judged"], rows)
    if causes := summary.causes():
        rows = [[name, n, n - len(found.surely_caused_by(name))] for name, n in causes.items()]
        tables.show_table(["Why answers failed", "answers", "of which a guess"], rows)
    if advice := [each for each in summary.advice if each.worthwhile]:
        print("\nWhat to change")
    for each in advice:
        print(f"  {each.change}{f' ({each.flags})' * bool(each.flags)}. {each.finding}")
    _show_answers("The worst failures", summary.worst())
    _show_answers("The most suspect of the answers not judged", summary.suspects())
    for question, error in list(found.study.errors().items())[:_SHOWN]:
        print(visible(f"Failed: {question}: {error}"))


def _show_answers(heading: str, group: list[Graded]) -> None:
    if group:
        print(f"\n{heading}")
    for each in group[:_SHOWN]:
        said = "Declined" if declined(each.trace) else f"Answered: {each.trace.answer}"
        known = f"Reference: {each.question.answers[0]}" if each.question.answers else ""
        why = each.cause.evidence if each.cause else each.trace.reason
        print(visible(f"  {each.question.id}: {each.question.question}"))
        for line in filter(None, (said, known, why)):
            print(visible(f"    {' '.join(line.split())}"))
