"""Commands that run a model over many questions."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from skillrag.cli import tables
from skillrag.cli.arguments import (
    Commands,
    add_collection,
    add_model_flags,
    add_questions,
    add_ray_flag,
    add_writer_flags,
    count,
    settings_from,
)
from skillrag.cli.loading import batch_runtime, questions_from
from skillrag.cli.ready import collection_from, note, ready_collection
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import CalibrationCard
from skillrag.loop.methods import METHODS
from skillrag.storage.home import STARTER
from skillrag.study.marks import with_marks
from skillrag.study.running import check_new_name, run_study
from skillrag.study.store import Study
from skillrag.tasks import progress_bar


def add_to(commands: Commands) -> None:
    command = commands.add(calibrate, "Train a prober and a router for a model.")
    command.add_argument(
        "--set",
        dest="sets",
        nargs=2,
        action="append",
        metavar=("QUESTIONS", "COLLECTION"),
        help="repeatable; `--set starter starter` is the starter's train split, and the default",
    )
    command.add_argument("--limit", type=count, metavar="N", help="the first N of each set")
    command.add_argument(
        "--try-skills",
        type=int,
        metavar="N",
        help="try every skill on the failures among the first N of each set, and all the "
        "starter's; default: 60, or 0 with the prompt router",
    )
    add_ray_flag(command)
    add_model_flags(command)

    command = commands.add(study, "Run many questions. The same command resumes.")
    add_questions(command)
    command.add_argument("--name", required=True, help="the study")
    add_collection(command)
    command.add_argument(
        "--method", choices=METHODS, action="append", help="repeatable; default: skill"
    )
    command.add_argument(
        "--try-skills", action="store_true", help="also run every skill at each first failure"
    )
    command.add_argument(
        "--panels", action="store_true", help="also record what the paper's panels A to D need"
    )
    add_ray_flag(command)
    add_model_flags(command)
    add_writer_flags(command)

    command = commands.add(bench, "Measure speed and fidelity beside plain transformers.")
    command.add_argument(
        "--peer", choices=["llama.cpp"], help="compare with this instead; needs the peer extra"
    )
    add_questions(command, required=False)
    add_collection(command)
    add_model_flags(command)


def calibrate(arguments: Namespace) -> dict[str, Any]:
    from skillrag.calibration.calibrate import calibrate
    from skillrag.calibration.plan import QuestionSet

    settings = settings_from(arguments)
    sets = []
    for path, name in arguments.sets or [(STARTER, STARTER)]:
        collection = ready_collection(name, settings)
        questions = with_marks(questions_from(path, arguments.limit, "train"), name)
        sets.append(QuestionSet(name, collection.resolved(questions, note), collection))
    collections = [each.collection for each in sets]
    with batch_runtime(arguments, *collections) as runtime, progress_bar() as report:
        calibration = calibrate(runtime, sets, settings, report, tried=arguments.try_skills)
    assert calibration is not None
    _show_calibration(calibration.card)
    shown = ("fingerprint", "trained_on", "auroc", "evidence_auroc", "router", "routing")
    return {name: value for name, value in asdict(calibration.card).items() if name in shown}


def study(arguments: Namespace) -> dict[str, Any]:
    check_new_name(arguments.name)
    settings, methods = settings_from(arguments), arguments.method or ["skill"]
    collection = collection_from(arguments, settings)
    questions = collection.resolved(questions_from(arguments.questions, arguments.limit), note)
    with (
        batch_runtime(arguments, collection, study=arguments.name) as runtime,
        progress_bar() as report,
    ):
        stored = run_study(
            runtime,
            arguments.name,
            questions,
            collection,
            methods,
            settings,
            arguments.try_skills,
            report,
            panels=arguments.panels,
        )
    return conclude(stored, len(questions)) | {"methods": methods}


def bench(arguments: Namespace) -> dict[str, Any]:
    from skillrag.speed.benchmark import QUESTIONS, benchmark

    settings = settings_from(arguments)
    questions = questions_from(arguments.questions, arguments.limit or QUESTIONS)
    collection = ready_collection(arguments.collection, settings)
    with progress_bar() as report:
        results = benchmark(
            arguments.model,
            arguments.precision,
            arguments.device,
            questions,
            collection,
            settings,
            report,
            bool(arguments.peer),
        )
    tables.show_nested(results)
    return results


def conclude(study: Study, questions: int) -> dict[str, Any]:
    """Say how a study ended. Any failed question fails the command."""
    if errors := study.errors():
        first, why = next(iter(errors.items()))
        raise SkillRagError(
            f"{len(errors)} of {questions} questions failed, and the same command tries them "
            f"again. The first is {first}: {why}"
        )
    print(f"Finished {questions} questions. See: skillrag report {study.name}")
    return {"study": study.name, "questions": questions}


def _show_calibration(card: CalibrationCard) -> None:
    rows = [[gate.replace("_", " "), *forms.values()] for gate, forms in card.auroc.items()]
    print(
        "AUROC is how often a right answer scores above a wrong one; 0.5 is chance. Each question "
        "was scored by probes that had not been trained on it."
    )
    tables.show_table(["AUROC", *card.auroc["before"]], rows)
    if card.evidence_auroc:
        heading = ["All the support is there, judged by", "AUROC"]
        tables.show_table(heading, list(card.evidence_auroc.items()))
    if card.routing:
        tables.show_table(["Routing", "wrong answers fixed"], list(card.routing.fixed.items()))
    print(f"\nThe {card.router} router is now the default for this model.")
