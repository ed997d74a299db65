"""Commands that answer questions one at a time."""

from argparse import Namespace
from typing import Any

from skillrag.cli.arguments import Commands, add_collection, add_model_flags, count, settings_from
from skillrag.cli.loading import runtime_from
from skillrag.cli.ready import ready_collection
from skillrag.cli.terminal import show_run
from skillrag.settings import METHODS, checked_question


def add_to(commands: Commands) -> None:
    command = commands.add(serve, "Run the web app on 127.0.0.1.", json=False)
    command.add_argument("--port", type=count, help="default: PORT, else 7860 or the next free one")
    command.add_argument("--open", action="store_true", help="open it in a browser")
    add_model_flags(command)

    command = commands.add(ask, "Answer one question, step by step.")
    command.add_argument("question")
    add_collection(command)
    command.add_argument("--method", choices=METHODS, default="skill", help="default: skill")
    add_model_flags(command)


def serve(arguments: Namespace) -> None:
    from skillrag.ui.server import serve

    settings = settings_from(arguments)
    serve(arguments.model, arguments.precision, settings, arguments.port, arguments.open)


def ask(arguments: Namespace) -> dict[str, Any]:
    question, settings = checked_question(arguments.question), settings_from(arguments)
    collection = ready_collection(arguments.collection, settings)
    runtime = runtime_from(arguments, collection)
    events = runtime.ask(question, collection, arguments.method, settings)
    return show_run(events).to_dict()
