"""The paper's five benchmarks, sampled from their files on the Hugging Face Hub."""

import gzip
import hashlib
import heapq
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeVar

from skillrag.errors import SkillRagError, one_line, parsing
from skillrag.tasks import Progress, Report

Split = Literal["train", "test"]
_Read = TypeVar("_Read")


@dataclass(frozen=True)
class Benchmark:
    repository: str
    files: dict[Split, tuple[str, ...]]
    """`test` is the publisher's development split, the one that has answers and support."""
    trains: bool
    """Whether the paper trains its prober on it. The others are out of domain."""


def _parquet(folder: str) -> dict[Split, tuple[str, ...]]:
    return {
        "train": tuple(f"{folder}/train-0000{shard}-of-00002.parquet" for shard in (0, 1)),
        "test": (f"{folder}/validation-00000-of-00001.parquet",),
    }


def _lines(pattern: str) -> dict[Split, tuple[str, ...]]:
    return {"train": (pattern.format("train"),), "test": (pattern.format("dev"),)}


BENCHMARKS = {
    "hotpotqa": Benchmark("hotpotqa/hotpot_qa", _parquet("distractor"), trains=True),
    "nq": Benchmark("Tevatron/wikipedia-nq", _lines("nq-{}.jsonl.gz"), trains=True),
    "triviaqa": Benchmark("Tevatron/wikipedia-trivia", _lines("trivia-{}.jsonl.gz"), trains=True),
    "musique": Benchmark("dgslibisey/MuSiQue", _lines("musique_ans_v1.0_{}.jsonl"), trains=False),
    "2wiki": Benchmark("framolfese/2WikiMultihopQA", _parquet("data"), trains=False),
}


def sample(
    benchmark: Benchmark,
    split: Split,
    count: int,
    read: Callable[[int, Any], _Read],
    report: Report,
) -> list[_Read]:
    """A fixed shuffle's first records, so a larger sample begins with the smaller one.

    The top of a file would not do: MuSiQue's, for one, is sorted by the number of hops.
    """
    paths = [_downloaded(benchmark.repository, file, report) for file in benchmark.files[split]]
    report(Progress(f"Sampling the {split} split of {benchmark.repository}"))
    try:
        with parsing("the file that was expected"):
            rows = enumerate(chain.from_iterable(map(_rows, paths)), 1)
            chosen = heapq.nsmallest(count, rows, key=lambda row: _shuffled(row[0]))
            if not chosen:
                raise SkillRagError("it holds no records.")
            return [
                read(n, json.loads(row) if isinstance(row, bytes) else row) for n, row in chosen
            ]
    except SkillRagError as error:
        raise SkillRagError(f"Cannot read {' or '.join(map(str, paths))}: {error}") from error


def _shuffled(number: int) -> bytes:
    return hashlib.sha256(str(number).encode()).digest()


def _rows(path: Path) -> Iterator[bytes | dict[str, Any]]:
    """Lines stay unparsed, since few of them are chosen."""
    if path.suffix == ".parquet":
        from pyarrow.parquet import ParquetFile

        with ParquetFile(path) as table:
            for batch in table.iter_batches(1_000):
                yield from batch.to_pylist()
    else:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            yield from filter(bytes.strip, lines)


def _downloaded(repository: str, file: str, report: Report) -> Path:
    """The Hub's client shows progress, and keeps whole files for the next time."""
    from huggingface_hub import errors, hf_hub_download

    report(Progress(f"Fetching {file} from {repository}"))
    try:
        return Path(hf_hub_download(repository, file, repo_type="dataset"))
    except (errors.RemoteEntryNotFoundError, errors.RepositoryNotFoundError) as error:
        raise SkillRagError(
            f"The Hub has no file {file} in the data set {repository}, or refuses it to you. "
            "Download the benchmark from its publisher, and give that file to `index` and `study`."
        ) from error
    except Exception as error:
        raise SkillRagError(
            f"Could not download {file} from {repository}; check the network and try again. "
            f"{one_line(error)}"
        ) from error
