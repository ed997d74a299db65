"""Commands that answer questions one at a time."""

import os
from argparse import Namespace
from dataclasses import replace
from typing import Any

from skillrag.cli.arguments import (
    Commands,
    add_collection,
    add_model_flags,
    add_writer_flags,
    count,
    settings_from,
)
from skillrag.cli.loading import runtime_from, writer_from
from skillrag.cli.ready import collection_from, external_from, note
from skillrag.cli.terminal import show_run
from skillrag.loop.methods import METHODS
from skillrag.loop.runtime import Runtime
from skillrag.settings import Settings, checked_question
from skillrag.tasks import Report, progress_bar


def add_to(commands: Commands) -> None:
    command = commands.add(serve, "Run the web app.", json=False)
    command.epilog = "To require a password, set SKILLRAG_PASSWORD."
    command.add_argument("--host", help="default: 127.0.0.1; beyond loopback means --public")
    command.add_argument("--port", type=count, help="default: PORT, else 7860 or the next free one")
    command.add_argument("--open", action="store_true", help="open it in a browser")
    command.add_argument(
        "--public", action="store_true", help="let visitors explore and ask, and change nothing"
    )
    command.add_argument(
        "--publish",
        metavar="NAME",
        action="append",
        help="repeatable; NAME, collection:NAME or study:NAME to show beside the starter; "
        "means --public",
    )
    add_model_flags(command)
    add_writer_flags(command)

    command = commands.add(ask, "Answer one question, step by step.")
    command.add_argument("question")
    add_collection(command)
    command.add_argument("--method", choices=METHODS, default="skill", help="default: skill")
    add_model_flags(command)
    add_writer_flags(command)


def serve(arguments: Namespace) -> None:
    from skillrag.ui.page import build_page
    from skillrag.ui.server.access import Access
    from skillrag.ui.server.address import Address
    from skillrag.ui.server.launch import launch
    from skillrag.ui.server.model_service import ModelService
    from skillrag.ui.server.published import Published

    settings, address = settings_from(arguments), Address.chosen(arguments.host, arguments.port)
    names = arguments.publish or os.environ.get("SKILLRAG_PUBLISH", "").replace(",", " ").split()
    external, writer = external_from(arguments), writer_from(arguments)
    if external:
        # The page offers local collections too, so its settings name a retriever for those.
        settings = replace(external.searched_with(settings), retriever=Settings().retriever)

    def load(name: str | None, precision: str | None, report: Report) -> Runtime:
        return Runtime.load(name, precision, report, arguments.device).with_writer(writer)

    access = Access(external)
    if arguments.public or names or address.open_to_others:
        with progress_bar() as report:
            access = Published(names, settings, report, external)
        for notice in access.notices:
            note(notice)
        shown = ", ".join(name or "your retriever" for name in access.collection_names())
        print(f"Public mode. Collections: {shown}.", end=" ")
        print(f"Studies: {', '.join(access.study_names())}.")
    service = ModelService(load, access)
    password = os.environ.get("SKILLRAG_PASSWORD", "")
    page = build_page(service, settings)
    url = launch(page, access, address, password, arguments.open)
    guarded = ", behind a password" if password else ""
    print(f"Skill-RAG is at {url}{guarded} (Ctrl+C stops it)", flush=True)
    service.load(arguments.model, arguments.precision)
    page.block_thread()


def ask(arguments: Namespace) -> dict[str, Any]:
    question, settings = checked_question(arguments.question), settings_from(arguments)
    collection = collection_from(arguments, settings)
    runtime = runtime_from(arguments, collection)
    events = runtime.ask(question, collection, arguments.method, settings)
    return show_run(events, question).to_dict()
