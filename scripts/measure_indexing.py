"""Time and memory of `skillrag index` here, over those of another checkout, in one run.

    python scripts/measure_indexing.py ../skillrag-0.1.0 [--passages 10000 100000] [--repeats 3]

Times are CPU seconds of the whole command, so other work on the machine matters little. Each
figure is the least of its repeats, which alternate between the checkouts. Needs Linux or macOS.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from itertools import accumulate, product
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
PASSAGES_A_FILE = 1_000
WORDS = ["".join(parts) for parts in product(map("".join, product("bdklmnrst", "aeiou")), repeat=3)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def paragraphs(count: int) -> Iterator[str]:
    """Of about 450 bytes, so that each makes one chunk."""
    draw = random.Random(0)
    for _ in range(count):
        sentences = (" ".join(draw.choices(WORDS, cum_weights=ZIPF, k=13)) for _ in range(5))
        yield " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def markdown(number: int, text: str) -> str:
    heading = f"## Part {number}\n\n" * (number % 4 == 0)
    code = "```python\nif seats > 5:\n    upgrade()\n```\n\n" * (number % 10 == 0)
    items = "- one **bold** item\n- a [link](a.md) and `code`\n\n" * (number % 10 == 5)
    return f"{heading}{textwrap.fill(text, 80)}\n\n{code}{items}"


LAYOUTS: dict[str, Callable[[int, str], str]] = {
    "txt": lambda number, text: f"{textwrap.fill(text, 80, initial_indent='  ')}\n\n",
    "md": markdown,
    "jsonl": lambda n, text: json.dumps({"id": n, "title": f"Part {n}", "text": text}) + "\n",
}


def write(folder: Path, suffix: str, count: int) -> None:
    folder.mkdir()
    for number, text in enumerate(paragraphs(count)):
        name = 0 if suffix == "jsonl" else number // PASSAGES_A_FILE
        with (folder / f"{name}.{suffix}").open("a", encoding="utf-8") as file:
            file.write(LAYOUTS[suffix](number, text))


def indexed(checkout: Path, folder: Path) -> tuple[float, float]:
    """CPU seconds, and peak memory in MB."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "skillrag", "index", str(folder), "--name", "measured"],
            cwd=checkout,
            env=os.environ | {"SKILLRAG_HOME": home, "PYTHONPATH": str(checkout)},
            stdout=subprocess.DEVNULL,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"Indexing failed in {checkout}: {log.read().decode()[-500:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--passages", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| format | passages | CPU seconds | ratio | peak MB | ratio |\n" + "|---" * 6 + "|")
    for suffix, count in product(options.formats, options.passages):
        with tempfile.TemporaryDirectory() as scratch:
            folder, checkouts = Path(scratch, "files"), (HERE, options.other.resolve())
            write(folder, suffix, count)
            runs = [indexed(it, folder) for _ in range(options.repeats) for it in checkouts]
        seconds, memory = map(min, zip(*runs[::2], strict=True))
        their_seconds, their_memory = map(min, zip(*runs[1::2], strict=True))
        print(
            f"| `.{suffix}` | {count:,} | {seconds:.1f} | {seconds / their_seconds:.2f} "
            f"| {memory:.0f} | {memory / their_memory:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
