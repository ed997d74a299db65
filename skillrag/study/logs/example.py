"""The example log: a plain pipeline's answers to some of the starter's questions."""

import shutil

from skillrag.storage.home import ASSETS, replacing
from skillrag.study.logs.importing import changing
from skillrag.study.store import Study

EXAMPLE = "example"
"""Stands for the example log where a file is asked for."""
EXAMPLE_LOG = ASSETS / "logs" / "example.jsonl"
EXAMPLE_STUDY = ASSETS / "logs" / "example.sqlite"
"""That log, imported with the starter collection and observed."""
_NAME = "example-log"


def open_example() -> Study:
    """The user's own copy, which can be marked, recalibrated and deleted like any other."""
    with changing(_NAME) as path:
        if not path.exists():
            with replacing(path) as new:
                shutil.copyfile(EXAMPLE_STUDY, new)
    return Study.open(_NAME)
