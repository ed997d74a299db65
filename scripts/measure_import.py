"""How `import --no-model` scales: python -m scripts.measure_import 10000 100000

Each size is a generated JSON Lines log, imported by the real command in a home of its own. A row
has five of the starter's passages, a sentence for its answer, and a reference. Not for Windows.
"""

import json
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from skillrag.cli import tables
from skillrag.datasets import starter
from skillrag.ingest.limits import MB
from skillrag.loop.citing import sentences

_PASSAGES = 5


def write_log(path: Path, size: int) -> None:
    """Every text is made distinct, so that no cache flatters the result."""
    random, passages = Random(0), starter.passages()
    questions = [each for each in starter.questions("train") if each.answers]
    with path.open("w", encoding="utf-8") as file:
        for number in range(size):
            question, found = random.choice(questions), random.sample(passages, _PASSAGES)
            row = {
                "question": f"{question.question} (ticket {number})",
                "contexts": [f"{it.title}. {it.text} Revision {number}." for it in found],
                "answer": f"{random.choice(sentences(found[0].text))} See ticket {number}.",
                "ground_truth": question.answers[0],
            }
            file.write(json.dumps(row) + "\n")


def measure(size: int) -> dict[str, float]:
    with TemporaryDirectory(prefix="skillrag-import-") as scratch:
        write_log(log := Path(scratch, "log.jsonl"), size)
        command = [sys.executable, "-m", "skillrag", "import", str(log), "--name", "scale"]
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--no-model", "--json"],
            env=os.environ | {"SKILLRAG_HOME": scratch},
            stdout=subprocess.PIPE,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status or json.loads(process.communicate()[0])["questions"] != size:
            raise SystemExit(f"The import of {size:,} answers failed.")
        return {
            "answers": size,
            "file, MB": log.stat().st_size / MB,
            "seconds": seconds,
            "CPU seconds": usage.ru_utime + usage.ru_stime,
            # Bytes on macOS, and kilobytes elsewhere.
            "peak memory, MB": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB,
        }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="+", type=int)
    results = [measure(size) for size in parser.parse_args().sizes]
    first, last = results[0], results[-1]
    rows = [
        [name, *(round(it[name]) for it in results), last[name] / first[name]] for name in first
    ]
    tables.show_table(["", *[""] * len(results), "last over first"], rows)


if __name__ == "__main__":
    main()
