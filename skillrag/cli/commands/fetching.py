"""The command that fetches the paper's benchmarks."""

import shlex
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from skillrag.cli.arguments import Commands, count
from skillrag.corpus import fetching
from skillrag.corpus.fetching import TEST_QUESTIONS, TRAIN_QUESTIONS, Fetched
from skillrag.datasets.benchmarks import BENCHMARKS
from skillrag.loop.methods import METHODS
from skillrag.tasks import progress_bar

_PAPER = ("--preset", "paper")


def add_to(commands: Commands) -> None:
    command = commands.add(fetch, "Fetch and index benchmarks of the paper, from the Hub.")
    command.add_argument("benchmarks", nargs="+", choices=(*BENCHMARKS, "all"))
    for split, default in {"train": TRAIN_QUESTIONS, "test": TEST_QUESTIONS}.items():
        command.add_argument(
            f"--{split}",
            type=count,
            default=default,
            metavar="N",
            help=f"{split} questions of each; default: {default}",
        )


def fetch(arguments: Namespace) -> dict[str, Any]:
    names = BENCHMARKS if "all" in arguments.benchmarks else dict.fromkeys(arguments.benchmarks)
    fetched = []
    for name in names:
        with progress_bar() as report:
            each = fetching.fetch(name, arguments.train, arguments.test, report)
        fetched.append(each)
        print(
            f"{name}: {each.passages:,} passages, {each.train_questions:,} train and "
            f"{each.test_questions:,} test questions, in {each.train.parent}"
        )
    in_domain = [each for each in fetched if BENCHMARKS[each.collection].trains]
    calibrate, studies = _calibrate(in_domain or fetched), list(map(_study, fetched))
    print(f"\nTo train the prober:\n  {calibrate}")
    if not in_domain:
        print("The paper trains on hotpotqa, nq and triviaqa instead, and only tests on this.")
    print("To compare the methods:", *studies, sep="\n  ")
    return {
        "benchmarks": [
            asdict(each) | {"train": str(each.train), "test": str(each.test)} for each in fetched
        ],
        "calibrate": calibrate,
        "study": studies,
    }


def _calibrate(fetched: list[Fetched]) -> str:
    sets = [word for each in fetched for word in ("--set", str(each.train), each.collection)]
    return shlex.join(["skillrag", "calibrate", *_PAPER, *sets])


def _study(fetched: Fetched) -> str:
    names = ["--name", fetched.collection, "--collection", fetched.collection]
    methods = [word for method in METHODS for word in ("--method", method)]
    return shlex.join(["skillrag", "study", str(fetched.test), *names, *_PAPER, *methods])
