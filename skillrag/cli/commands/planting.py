"""The command that runs the planted experiment."""

from argparse import Namespace
from typing import Any

from skillrag.calibration.planted_study import check_has_support, run_planted_study
from skillrag.cli.arguments import (
    Commands,
    add_collection,
    add_model_flags,
    add_questions,
    add_ray_flag,
    settings_from,
)
from skillrag.cli.commands.running import conclude
from skillrag.cli.loading import batch_runtime, questions_from
from skillrag.cli.ready import note, ready_collection
from skillrag.study.running import check_new_name
from skillrag.tasks import progress_bar


def add_to(commands: Commands) -> None:
    command = commands.add(
        plant,
        "Ask each question with all, part and none of its support, to test whether the model's "
        "hidden states show the difference. The same command resumes.",
    )
    add_questions(command)
    command.add_argument("--name", required=True, help="the study")
    add_collection(command)
    add_ray_flag(command)
    add_model_flags(command)


def plant(arguments: Namespace) -> dict[str, Any]:
    check_new_name(arguments.name)
    settings = settings_from(arguments)
    collection = ready_collection(arguments.collection, settings)
    questions = collection.resolved(questions_from(arguments.questions, arguments.limit), note)
    check_has_support(questions)
    with (
        batch_runtime(arguments, collection, study=arguments.name) as runtime,
        progress_bar() as report,
    ):
        study = run_planted_study(runtime, arguments.name, questions, collection, settings, report)
    planted = {question.id for question in study.questions()}
    if skipped := [question.id for question in questions if question.id not in planted]:
        note(
            f"{len(skipped)} of {len(questions)} questions were left out, for want of known "
            f"support or of other passages like it. The first is {skipped[0]}."
        )
    return conclude(study, len(questions) - len(skipped)) | {"skipped": skipped}
