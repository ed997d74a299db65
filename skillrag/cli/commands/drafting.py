"""The command that drafts a question set."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from skillrag.cli.arguments import Commands, add_collection, add_writer_flags, count
from skillrag.cli.loading import runtime_from
from skillrag.cli.terminal import visible
from skillrag.corpus.store import open_collection
from skillrag.errors import SkillRagError
from skillrag.retrieval.addresses import TIMEOUT_SECONDS
from skillrag.settings import DEVICES, PRECISIONS
from skillrag.study.drafting.drafter import draft_questions
from skillrag.study.drafting.saving import question_lines, question_row
from skillrag.tasks import progress_bar


def add_to(commands: Commands) -> None:
    command = commands.add(questions, "Draft questions from a collection, with their answers.")
    add_collection(command)
    command.add_argument("-n", type=count, default=20, help="how many; default: 20")
    command.add_argument(
        "--output", type=Path, metavar="FILE", help="a new .jsonl file; default: standard output"
    )
    command.add_argument("--seed", type=int, default=0, help="another seed asks about other text")
    command.add_argument("--model", help="a Hub id or a folder; default: chosen for this hardware")
    command.add_argument("--precision", choices=PRECISIONS)
    command.add_argument("--device", choices=DEVICES, help="default: the best that works")
    add_writer_flags(command)
    command.add_argument(
        "--timeout",
        type=count,
        default=TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="for each request to --writer-url",
    )


def questions(arguments: Namespace) -> list[dict[str, Any]]:
    collection, output = open_collection(arguments.collection), arguments.output
    if output:
        _check_output(output)
    model = runtime_from(arguments, collection).model
    with progress_bar() as report:
        drafted = draft_questions(model, collection, arguments.n, arguments.seed, report)
    lines = question_lines(drafted.questions)
    if output:
        output.write_text(lines, encoding="utf-8")
    elif not arguments.json:
        print(*map(visible, lines.split("\n")), sep="\n", end="")
    advice = f"Read {output or 'them'}, and correct or drop the bad ones before you run a study."
    print(visible(f"{drafted.summary}\n{advice}"), file=sys.stderr)
    return [question_row(each) | {"written_by": drafted.model} for each in drafted.questions]


def _check_output(path: Path) -> None:
    """Before the model runs for minutes."""
    if path.suffix.lower() != ".jsonl":
        raise SkillRagError(f"Questions are written as JSON Lines: name it {path.stem}.jsonl.")
    if not path.parent.is_dir():
        raise SkillRagError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists():
        raise SkillRagError(f"{path} exists, and may hold your edits: delete it, or name another.")
