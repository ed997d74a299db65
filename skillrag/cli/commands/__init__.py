"""The commands. Each module here adds its own with `add_to`; nothing else lists them."""

import pkgutil
from argparse import ArgumentParser
from importlib import import_module

from skillrag.cli.arguments import Commands


def parser() -> ArgumentParser:
    commands = Commands()
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}").add_to(commands)
    return commands.parser
