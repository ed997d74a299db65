"""How BM25 scales: `python -m scripts.measure_scale 100000 1000000`.

Each size is indexed from a generated JSON Lines file, as `skillrag index` would, in a process and
a home of its own, and then searched in another.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from skillrag.corpus import store
from skillrag.corpus.terms import STOP_WORDS

_VOCABULARY = 2_000_000
_WORDS, _TITLE_WORDS, _QUERY_WORDS = (80, 121), 2, 12
_QUERIES, _DEPTH = 200, 20
_SYLLABLES = [first + second for first in "bcdfghklmnprstvz" for second in "aeiou"]
_ACCENTED_EVERY = 200
_CLAUSE_WORDS = 9
_NAME = "scale"


def measure(size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="skillrag-scale-") as scratch:
        folder = Path(scratch)
        queries = _apart(_generate, folder, size)
        return {"passages": size, **_apart(_index, folder), **_apart(_search, folder, queries)}


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def _generate(folder: Path, size: int) -> list[tuple[str, str]]:
    """Write the passages. Returns queries made of some passages' words, with those ids."""
    random, queries = np.random.default_rng(0), []
    with (folder / "passages.jsonl").open("w", encoding="utf-8") as file:
        for number, words in enumerate(_passages(size, random)):
            title, text = " ".join(words[:_TITLE_WORDS]), " ".join(words[_TITLE_WORDS:])
            record = {"id": f"p{number}", "title": title.title(), "text": f"{text}."}
            file.write(json.dumps(record) + "\n")
            if number % max(size // _QUERIES, 1) == 0:
                queries.append((" ".join(random.choice(words, _QUERY_WORDS)), record["id"]))
    return queries


def _passages(size: int, random: np.random.Generator) -> Iterator[list[str]]:
    """Words by Zipf's law, English's stop words the commonest, with punctuation and capitals."""
    made = map(_word, range(_VOCABULARY - len(STOP_WORDS)))
    vocabulary = np.array([*sorted(STOP_WORDS), *made], dtype=object)
    shares = np.cumsum(1 / np.arange(1, _VOCABULARY + 1))
    for length in random.integers(*_WORDS, size):
        words = vocabulary[np.searchsorted(shares, random.random(length) * shares[-1])].tolist()
        for end in range(int(random.integers(4, 12)), length - 1, _CLAUSE_WORDS):
            words[end] += ".,"[end % 2]
            words[end + 1] = words[end + 1].capitalize()
        yield words


def _word(rank: int) -> str:
    word, rest = "é" if rank % _ACCENTED_EVERY == _ACCENTED_EVERY - 1 else "n", rank + 1
    while rest:
        rest, syllable = divmod(rest, len(_SYLLABLES))
        word = _SYLLABLES[syllable] + word
    return word


def _index(folder: Path) -> dict[str, float]:
    os.environ["SKILLRAG_HOME"] = str(folder / "home")
    start = time.perf_counter()
    store.index([folder / "passages.jsonl"], _NAME)
    seconds = time.perf_counter() - start
    stored = sum(path.stat().st_size for path in (folder / "home").rglob("*"))
    return {
        "index_seconds": seconds,
        "index_cpu_seconds": time.process_time(),
        "index_peak_gb": _peak() / 1e9,
        "disk_gb": stored / 1e9,
    }


def _search(folder: Path, queries: list[tuple[str, str]]) -> dict[str, float]:
    os.environ["SKILLRAG_HOME"] = str(folder / "home")
    start = time.perf_counter()
    collection = store.open_collection(_NAME)
    opening, milliseconds, found = time.perf_counter() - start, [], 0
    for query, source in queries:
        start = time.perf_counter()
        hits = collection.search(query, _DEPTH)
        milliseconds.append(1000 * (time.perf_counter() - start))
        found += source in {hit.id for hit in hits}
    median, slow, slowest = map(float, np.percentile(milliseconds, [50, 95, 100]))
    return {
        "open_seconds": opening,
        "searches": len(queries),
        "search_median_ms": median,
        "search_p95_ms": slow,
        "search_slowest_ms": slowest,
        "source_found": found / len(queries),
    }


def _peak() -> int:
    """The most memory that this process has held, in bytes."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    for passages in parser.parse_args().sizes:
        print(json.dumps({key: round(it, 3) for key, it in measure(passages).items()}), flush=True)
