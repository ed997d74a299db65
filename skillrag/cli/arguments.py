"""The parser, and the arguments that commands share."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from skillrag.retrieval.addresses import TIMEOUT_SECONDS
from skillrag.retrieval.registry import RETRIEVERS
from skillrag.settings import (
    ANSWER_STYLES,
    DEVICES,
    EXTERNAL,
    PRECISIONS,
    PRESETS,
    ROUTERS,
    Settings,
)
from skillrag.storage.home import STARTER

_SETTINGS = ("k", "rounds", "router", "threshold", "passage_tokens", "answers")
_RETRIEVER_SETTINGS = ("retriever", "rerank", "encoder", "files", "where")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def settings_from(arguments: Namespace) -> Settings:
    """The preset, if any, with each flag that was given laid over it."""
    given = _given(arguments, _SETTINGS + _RETRIEVER_SETTINGS)
    return Settings.preset(arguments.preset, **given) if arguments.preset else Settings(**given)


def retriever_from(arguments: Namespace) -> Settings:
    """The settings of a command that only retrieves. Its -k has no upper limit, so is left out."""
    return Settings(**_given(arguments, _RETRIEVER_SETTINGS))


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    given = {name: it for name in names if (it := getattr(arguments, name, None)) is not None}
    return given | {"retriever": EXTERNAL} if own_retriever(arguments) else given


def own_retriever(arguments: Namespace) -> str | None:
    """The module or address that --retriever names, unless it names a built-in one."""
    given: str | None = getattr(arguments, "retriever", None)
    return None if given in RETRIEVERS else given


class Commands:
    """The command line. A command is named after its function, which returns what --json holds."""

    def __init__(self) -> None:
        self.parser = _Parser(
            prog="skillrag", description="A debugger for RAG failures.", allow_abbrev=False
        )
        self.parser.set_defaults(json=False)
        self._commands = self.parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        self, run: Callable[[Namespace], object], does: str, json: bool = True
    ) -> ArgumentParser:
        command = self._commands.add_parser(
            run.__name__, help=does, description=does, allow_abbrev=False
        )
        command.set_defaults(run=run)
        if json:
            command.add_argument("--json", action="store_true", help="print one JSON value")
        return command


def add_questions(command: ArgumentParser, required: bool = True) -> None:
    command.add_argument(
        "questions",
        nargs=None if required else "?",
        default=STARTER,
        help="a file of questions, or `starter` for the starter's test split",
    )
    command.add_argument("--limit", type=count, metavar="N", help="only the first N questions")


def add_collection(command: ArgumentParser) -> None:
    command.add_argument("--collection", default=STARTER, help="default: starter")


def add_retrieval_flags(command: ArgumentParser) -> None:
    add_collection(command)
    command.add_argument("-k", type=count, default=Settings.k, help="passages; default: 3")
    _add_retriever_flags(command)


def add_model_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("model and settings")
    group.add_argument("--model", help="a Hub id or a folder; default: chosen for this hardware")
    group.add_argument("--precision", choices=PRECISIONS)
    group.add_argument(
        "--device", choices=DEVICES, help="where the model runs; default: the best that works"
    )
    group.add_argument("--router", choices=ROUTERS, help="default: the one calibration kept")
    group.add_argument("-k", type=int, help="new passages per round; default: 3")
    group.add_argument("--rounds", type=int, help="retrieval rounds at most; default: 3")
    group.add_argument("--passage-tokens", type=int, metavar="N", help="per passage; default: 200")
    group.add_argument("--threshold", type=float, help="for both gates; default: calibrated")
    group.add_argument(
        "--answers",
        choices=ANSWER_STYLES,
        help="a few words (short, the default), or sentences, steps and code (full)",
    )
    group.add_argument("--preset", choices=tuple(PRESETS), help="the paper's settings")
    _add_retriever_flags(command)


def add_writer_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group(
        "your own model",
        "It writes, and --model observes. A key is read from SKILLRAG_WRITER_KEY.",
    )
    group.add_argument("--writer", metavar="MODEL", help="its name at the endpoint")
    group.add_argument(
        "--writer-url",
        metavar="URL",
        help="an OpenAI-compatible endpoint, such as http://localhost:11434/v1",
    )
    group.add_argument(
        "--writer-options",
        type=_json_object,
        metavar="JSON",
        help="fields to add to each request; null leaves one of ours out",
    )


def add_ray_flag(command: ArgumentParser) -> None:
    command.add_argument(
        "--ray",
        nargs="?",
        const="auto",
        metavar="ADDRESS",
        help="run the model on a Ray cluster's workers; default: the cluster this machine is in",
    )


def _add_retriever_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("retrieval")
    group.add_argument(
        "--retriever",
        type=_retriever,
        help=f"{', '.join(RETRIEVERS)}, or your own as MODULE:NAME or a URL; default: bm25",
    )
    group.add_argument(
        "--timeout",
        type=count,
        default=TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="for each request to a server of your own; default: 120",
    )
    group.add_argument(
        "--rerank", action="store_true", default=None, help="reorder with a cross-encoder"
    )
    add_encoder_flag(group)
    group.add_argument(
        "--file",
        dest="files",
        metavar="NAME",
        action="append",
        help="repeatable; search only this file or folder, named as in citations",
    )
    group.add_argument(
        "--where",
        metavar="KEY=VALUE",
        action="append",
        help="repeatable; search only passages with this metadata",
    )


def add_encoder_flag(command: _ActionsContainer) -> None:
    command.add_argument("--encoder", help="english (default), multilingual, a Hub id or a folder")


def _retriever(text: str) -> str:
    if text not in RETRIEVERS and ":" not in text:
        raise ArgumentTypeError(
            f"invalid choice: {text!r} (choose from {', '.join(RETRIEVERS)}, MODULE:NAME or a URL)"
        )
    return text


def _json_object(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise ArgumentTypeError('it takes a JSON object, such as {"max_tokens": 4000}')


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)
