"""The command that records the built-in study with another model."""

from argparse import Namespace
from typing import Any

from skillrag.calibration.starter_study import record_starter
from skillrag.cli.arguments import Commands, add_model_flags, add_ray_flag, count, settings_from
from skillrag.cli.commands.running import conclude
from skillrag.cli.loading import batch_runtime
from skillrag.study.running import check_new_name
from skillrag.tasks import progress_bar


def add_to(commands: Commands) -> None:
    command = commands.add(
        record, "Record the built-in study with any model, calibrating it first if need be."
    )
    command.add_argument("--name", help="the study; default: starter-MODEL-PRECISION")
    command.add_argument("--limit", type=count, metavar="N", help="only the first N questions")
    add_ray_flag(command)
    add_model_flags(command)


def record(arguments: Namespace) -> dict[str, Any]:
    if arguments.name:
        check_new_name(arguments.name)
    settings = settings_from(arguments)
    with batch_runtime(arguments, study=arguments.name) as runtime, progress_bar() as report:
        study = record_starter(
            runtime, report, name=arguments.name, limit=arguments.limit, settings=settings
        )
    assert study is not None
    return conclude(study, len(study.questions()))
