"""The command that records the built-in study with another model."""

from argparse import Namespace
from typing import Any

from skillrag.cli.arguments import Commands, add_model_flags, count, settings_from
from skillrag.cli.loading import runtime_from
from skillrag.cli.terminal import progress_bar
from skillrag.errors import SkillRagError
from skillrag.study.running import check_new_name
from skillrag.study.starter_study import record_starter


def add_to(commands: Commands) -> None:
    command = commands.add(
        record, "Record the built-in study with any model, calibrating it first if need be."
    )
    command.add_argument("--name", help="the study; default: starter-MODEL-PRECISION")
    command.add_argument("--limit", type=count, metavar="N", help="only the first N questions")
    add_model_flags(command)


def record(arguments: Namespace) -> dict[str, Any]:
    if arguments.name:
        check_new_name(arguments.name)
    settings, runtime = settings_from(arguments), runtime_from(arguments)
    with progress_bar() as report:
        study = record_starter(
            runtime, report, name=arguments.name, limit=arguments.limit, settings=settings
        )
    assert study is not None
    if errors := study.errors():
        first, why = next(iter(errors.items()))
        raise SkillRagError(
            f"{len(errors)} questions failed, and the same command tries them again. "
            f"The first is {first}: {why}"
        )
    print(f"Finished {len(study.questions())} questions. See: skillrag report {study.name}")
    return {"study": study.name, "questions": len(study.questions())}
