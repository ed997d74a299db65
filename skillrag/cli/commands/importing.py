"""Commands for another system's logs."""

from argparse import ArgumentTypeError, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from skillrag.cli import tables
from skillrag.cli.arguments import Commands, add_ray_flag, count, retriever_from
from skillrag.cli.loading import batch_runtime
from skillrag.cli.ready import note, ready_collection
from skillrag.cli.terminal import visible
from skillrag.errors import SkillRagError
from skillrag.ingest.logs import Log, read_logs
from skillrag.ingest.logs.names import FIELDS
from skillrag.model.choice import OBSERVER
from skillrag.retrieval.registry import RETRIEVERS
from skillrag.settings import DEVICES, PRECISIONS
from skillrag.study.logs import forking, observing, recalibrating
from skillrag.study.logs.example import EXAMPLE, EXAMPLE_LOG
from skillrag.study.logs.importing import import_logs, writers_of
from skillrag.study.running import check_new_name
from skillrag.study.store import Study, collection_of
from skillrag.tasks import progress_bar
from skillrag.trace import LOGGED

_SKIPPED_SHOWN = 10


def add_to(commands: Commands) -> None:
    command = commands.add(
        import_, "Make a study of another system's logs. The same command resumes."
    )
    command.add_argument(
        "logs",
        nargs="*",
        type=_log,
        metavar="FILE",
        help="or `example`; with none, go on observing the study",
    )
    command.add_argument("--name", required=True, help="the study")
    command.add_argument("--collection", help="the documents that the system searched")
    command.add_argument("--no-model", action="store_true", help="rules only, in seconds")
    command.add_argument(
        "--column",
        dest="columns",
        type=_column,
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help=f"repeatable; the column that holds one of: {', '.join(FIELDS)}",
    )
    command.add_argument("--system", default="", help="who wrote the answers; default: as logged")
    command.add_argument(
        "--limit", type=count, metavar="N", help="observe only N more, the most suspect first"
    )
    command.add_argument(
        "--try-skills",
        action="store_true",
        help="try every skill on each failure; needs --collection",
    )
    command.add_argument("--retriever", choices=RETRIEVERS, help="for those tries; default: bm25")
    command.add_argument("--model", help=f"the observer, a Hub id or a folder; default: {OBSERVER}")
    command.add_argument("--precision", choices=PRECISIONS)
    command.add_argument("--device", choices=DEVICES)
    add_ray_flag(command)

    command = commands.add(recalibrate, "Fit the observer of an imported study to your marks.")
    command.add_argument("study")
    command.add_argument("--undo", action="store_true", help="go back to its own confidences")


def import_(arguments: Namespace) -> dict[str, Any]:
    check_new_name(arguments.name)
    if arguments.no_model and (arguments.try_skills or arguments.model or arguments.ray):
        raise SkillRagError("--no-model does not go with --model, --ray or --try-skills.")
    if arguments.logs and arguments.try_skills and not arguments.collection:
        raise SkillRagError("--try-skills searches your documents: add --collection.")
    study, log = _read(arguments) if arguments.logs else (_resumed(arguments), Log())
    total, observed = study.count(LOGGED)
    if not arguments.no_model and (observed < total or arguments.try_skills):
        _observe(study, arguments)
        total, observed = study.count(LOGGED)
    by = f"{study.setup.model} has observed {observed:,}" if observed else "No model has read them"
    writers = writers_of(study)
    print(visible(f"{study.name} has {total:,} answers by {', '.join(writers)}. {by}."))
    print(f"See: skillrag causes {study.name}")
    return {
        "study": study.name,
        "questions": total,
        "skipped": len(log.skipped),
        "skipped_rows": log.skipped,
        "writers": writers,
        "observer": study.setup.model or None,
        "observed": observed,
    }


import_.__name__ = "import"


def recalibrate(arguments: Namespace) -> dict[str, Any]:
    study = Study.open(arguments.study)
    if arguments.undo:
        recalibrating.use_weights(study, None)
        print("The confidences are the observer's own again.")
        return {"study": study.name}
    result = recalibrating.recalibrate(study)
    print(f"Fitted to {result.right} right and {result.wrong} wrong answers.")
    rows = [["AUROC", *result.auroc.values()], ["accuracy", *result.accuracy.values()]]
    tables.show_table(["Cross-validated", *result.auroc], rows)
    print(f"\nTo go back: skillrag recalibrate {study.name} --undo")
    return {"study": study.name, **asdict(result)}


def _read(arguments: Namespace) -> tuple[Study, Log]:
    name = arguments.collection
    collection = ready_collection(name, retriever_from(arguments)) if name else None
    with progress_bar() as report:
        log = read_logs(arguments.logs, arguments.columns, arguments.system, report)
        study = import_logs(arguments.name, log, collection, report, log.notes.append)
    for text in log.notes:
        note(text)
    if log.skipped:
        more = len(log.skipped[_SKIPPED_SHOWN:])
        lines = log.skipped[:_SKIPPED_SHOWN] + [f"And {more:,} more, which --json lists."] * bool(
            more
        )
        print(f"Skipped {len(log.skipped):,} that could not be read:")
        for line in lines:
            print(visible(f"  {line}"))
    return study, log


def _resumed(arguments: Namespace) -> Study:
    study = Study.open(arguments.name)
    if not study.is_logged:
        raise SkillRagError(f"The study {study.name!r} was not imported: give a log's files.")
    if (
        arguments.collection not in (None, study.setup.collection)
        or arguments.columns
        or arguments.system
    ):
        raise SkillRagError("--collection, --column and --system need the log's files.")
    return study


def _observe(study: Study, arguments: Namespace) -> None:
    collection = collection_of(study) if arguments.try_skills else None
    if arguments.try_skills and not collection:
        raise SkillRagError(
            "--try-skills needs the collection as it was at the import: import the files under "
            "another name, with --collection."
        )
    arguments.model = arguments.model or observing.observer_of(study)
    note(observing.observer_warning(arguments.model))
    with batch_runtime(arguments) as runtime, progress_bar() as report:
        observing.observe_study(study, runtime.model, report, limit=arguments.limit)
        if collection:
            settings = retriever_from(arguments)
            forking.try_skills(study, runtime, collection, settings, report, limit=arguments.limit)
    if errors := study.errors():
        first, why = next(iter(errors.items()))
        raise SkillRagError(
            f"The model failed on {len(errors)} answers, and the same command tries them again. "
            f"The first is {first}: {why}"
        )


def _log(text: str) -> Path:
    return EXAMPLE_LOG if text == EXAMPLE else Path(text)


def _column(text: str) -> tuple[str, str]:
    field, equals, name = text.partition("=")
    if not equals or field.strip() not in FIELDS:
        raise ArgumentTypeError(f"{text!r} is not FIELD=NAME, with one of {', '.join(FIELDS)}")
    return field.strip(), name.strip()
