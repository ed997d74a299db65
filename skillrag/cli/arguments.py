"""The commands' arguments."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import NoReturn

from skillrag.home import STARTER
from skillrag.settings import METHODS, PRECISIONS, PRESETS, RETRIEVERS, ROUTERS, Settings

_SETTINGS = ("k", "rounds", "retriever", "router", "threshold")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def settings_from(arguments: Namespace) -> Settings:
    """The preset, if any, with each flag that was given laid over it."""
    given = {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}
    return Settings.preset(arguments.preset, **given) if arguments.preset else Settings(**given)


def parser() -> ArgumentParser:
    root = _Parser(prog="skillrag", description="A debugger for RAG failures.", allow_abbrev=False)
    root.set_defaults(json=False)
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, json: bool = True) -> ArgumentParser:
        sub = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        if json:
            sub.add_argument("--json", action="store_true", help="print one JSON value")
        return sub

    serve = command("serve", "Run the web app on 127.0.0.1.", json=False)
    serve.add_argument("--port", type=_count, help="default: PORT, else 7860 or the next free one")
    serve.add_argument("--open", action="store_true", help="open it in a browser")
    _add_model_flags(serve)

    ask = command("ask", "Answer one question, step by step.")
    ask.add_argument("question")
    _add_collection(ask)
    ask.add_argument("--method", choices=METHODS, default="skill", help="default: skill")
    _add_model_flags(ask)

    index = command("index", "Build or update a collection.")
    index.add_argument("paths", metavar="PATH", type=Path, nargs="*", help="files or folders")
    index.add_argument("--name", required=True, help="the collection")
    index.add_argument(
        "--remove", metavar="PATH", type=Path, action="append", default=[], help="drop a file"
    )

    search = command("search", "Retrieve passages, with no language model.")
    search.add_argument("query")
    _add_retrieval_flags(search)

    recall = command("recall", "Measure retrieval against known support.")
    _add_questions(recall)
    _add_retrieval_flags(recall)

    calibrate = command("calibrate", "Train a prober and a router for a model.")
    calibrate.add_argument(
        "--set",
        dest="sets",
        nargs=2,
        action="append",
        metavar=("QUESTIONS", "COLLECTION"),
        help="repeatable; `--set starter starter` is the starter's train split, and the default",
    )
    calibrate.add_argument("--limit", type=_count, metavar="N", help="the first N of each set")
    _add_model_flags(calibrate)

    study = command("study", "Run many questions. The same command resumes.")
    _add_questions(study)
    study.add_argument("--name", required=True, help="the study")
    _add_collection(study)
    study.add_argument(
        "--method", choices=METHODS, action="append", help="repeatable; default: skill"
    )
    study.add_argument(
        "--try-skills", action="store_true", help="also run every skill at each first failure"
    )
    _add_model_flags(study)

    command("report", "Show a study's results.").add_argument("study")

    export = command("export", "Print a study's traces as JSON Lines.")
    export.add_argument("study")

    score = command("score", "Score {prediction, answers} lines from any system, as given.")
    score.add_argument("file", type=Path)

    bench = command("bench", "Measure speed and fidelity beside plain transformers.")
    _add_questions(bench, required=False)
    _add_collection(bench)
    _add_model_flags(bench)
    return root


def _add_questions(command: ArgumentParser, required: bool = True) -> None:
    command.add_argument(
        "questions",
        nargs=None if required else "?",
        default=STARTER,
        help="a file of questions, or `starter` for the starter's test split",
    )
    command.add_argument("--limit", type=_count, metavar="N", help="only the first N questions")


def _add_collection(command: ArgumentParser) -> None:
    command.add_argument("--collection", default=STARTER, help="default: starter")


def _add_retrieval_flags(command: ArgumentParser) -> None:
    _add_collection(command)
    command.add_argument("-k", type=_count, default=Settings.k, help="passages; default: 3")
    command.add_argument("--retriever", choices=RETRIEVERS, default=Settings.retriever)


def _add_model_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("model and settings")
    group.add_argument("--model", help="a Hub id or a folder; default: chosen for this hardware")
    group.add_argument("--precision", choices=PRECISIONS)
    group.add_argument("--router", choices=ROUTERS, help="default: the one calibration kept")
    group.add_argument("--retriever", choices=RETRIEVERS, help="default: bm25")
    group.add_argument("-k", type=int, help="new passages per round; default: 3")
    group.add_argument("--rounds", type=int, help="retrieval rounds at most; default: 3")
    group.add_argument("--threshold", type=float, help="for both gates; default: calibrated")
    group.add_argument("--preset", choices=tuple(PRESETS), help="the paper's settings")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)
