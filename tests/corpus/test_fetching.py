"""`skillrag fetch` against a stand-in for the Hub on loopback. Every record is made up."""

import gzip
import hashlib
import io
import json
import os
import shlex
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pyarrow
import pyarrow.parquet
import pytest

from skillrag.cli.commands import parser
from skillrag.corpus import store
from skillrag.diagnosis.recall import recall
from skillrag.ingest.questions import read_questions


def hotpot(n):
    return {
        "id": f"h{n}",
        "question": f"Who built tower{n}?",
        "answer": f"Mason{n}",
        "type": "bridge",
        "supporting_facts": {"title": [f"Tower{n}"], "sent_id": [0]},
        "context": {
            "title": [f"Tower{n}", "Bricks"],
            "sentences": [[f"Mason{n} built it.", " It stands."], ["Bricks are baked."]],
        },
    }


def musique(n):
    own = {"idx": 0, "title": f"Tower{n}", "paragraph_text": f"Mason{n} built it."}
    other = {"idx": 1, "title": "Bricks", "paragraph_text": "Bricks are baked."}
    return {
        "id": f"2hop__{n}",
        "paragraphs": [own | {"is_supporting": True}, other | {"is_supporting": False}],
        "question": f"Who built tower{n}?",
        "answer": f"Mason{n}",
        "answer_aliases": [],
        "answerable": True,
    }


def dpr(n):
    return {
        "query_id": str(n),
        "query": f"who built tower{n}",
        "answers": [f"Mason{n}"],
        "positive_passages": [{"docid": str(n), "title": f"Tower{n}", "text": f"Mason{n} did."}],
        "negative_passages": [{"docid": "9999", "title": "Bricks", "text": "Bricks are baked."}],
    }


def parquet(numbers):
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(map(hotpot, numbers))), stream)
    return stream.getvalue()


def lines(layout, numbers):
    return "".join(json.dumps(layout(n)) + "\n" for n in numbers).encode()


def published_files():
    files = {}
    for repository, folder in {
        "hotpotqa/hotpot_qa": "distractor",
        "framolfese/2WikiMultihopQA": "data",
    }.items():
        files[repository, f"{folder}/train-00000-of-00002.parquet"] = parquet(range(20))
        files[repository, f"{folder}/train-00001-of-00002.parquet"] = parquet(range(20, 40))
        files[repository, f"{folder}/validation-00000-of-00001.parquet"] = parquet(range(40, 60))
    for split, numbers in {"train": range(40), "dev": range(40, 60)}.items():
        files["dgslibisey/MuSiQue", f"musique_ans_v1.0_{split}.jsonl"] = lines(musique, numbers)
        for name in ("nq", "trivia"):
            packed = gzip.compress(lines(dpr, numbers))
            files[f"Tevatron/wikipedia-{name}", f"{name}-{split}.jsonl.gz"] = packed
    return {f"/datasets/{repo}/resolve/main/{file}": data for (repo, file), data in files.items()}


@pytest.fixture
def served():
    return published_files()


@pytest.fixture
def fetch(served, tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            data = served.get(self.path)
            self.send_response(404 if data is None else 200)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("Content-Length", str(len(data or b"")))
            if data is None:
                self.send_header("X-Error-Code", "EntryNotFound")
            else:
                self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.get(self.path, b""))

    def run(*arguments):
        # The Hub's client reads its address once, at import, so this takes a process.
        own = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        own |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        own |= {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, "-m", "skillrag", "fetch", *arguments, "--json"]
        root = Path(__file__).parents[2]
        return subprocess.run(command, env=own, cwd=root, capture_output=True, text=True)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield run
        server.shutdown()


def test_every_benchmark_arrives_ready_to_calibrate_on(fetch, home):
    done = fetch("all", "--train", "12", "--test", "5")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert len(result["benchmarks"]) == 5
    for fetched in result["benchmarks"]:
        collection = store.open_collection(fetched["collection"])
        train, test = (read_questions(Path(fetched[split])) for split in ("train", "test"))
        assert (len(train), len(test), len(collection.passages)) == (12, 5, 18)
        assert recall(collection, train + test, 1).complete.value == 1
        assert {each.source for each in train + test} == {collection.name}
        numbers = [int(each.answers[0].removeprefix("Mason")) for each in train + test]
        # Sampled from all of the train split, and not from its top.
        assert min(numbers[:12]) < 20 <= max(numbers[:12]) < 40 <= min(numbers[12:])

    calibrate = parser().parse_args(shlex.split(result["calibrate"])[1:])
    assert calibrate.preset == "paper"
    assert calibrate.sets == [
        [str(home / "benchmarks" / name / "train.jsonl"), name]
        for name in ("hotpotqa", "nq", "triviaqa")
    ]
    assert parser().parse_args(shlex.split(result["study"][3])[1:]).collection == "musique"
    assert result["calibrate"] in done.stderr

    smaller = read_questions(home / "benchmarks" / "nq" / "train.jsonl")
    assert fetch("nq", "--train", "30").returncode == 0
    assert read_questions(home / "benchmarks" / "nq" / "train.jsonl")[:12] == smaller
    assert len(store.open_collection("nq").passages) == 30 + 20 + 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "The Hub has no file nq-train.jsonl.gz"),
        (gzip.compress(lines(dpr, range(40)))[:-50], "nq-train.jsonl.gz: it is damaged"),
        (gzip.compress(b'{"other": 1}'), "record 1 is not in its publisher's layout"),
    ],
    ids=["missing", "cut short", "another layout"],
)
def test_a_bad_download_is_named_and_stores_nothing(fetch, served, home, content, message):
    path = next(path for path in served if path.endswith("nq-train.jsonl.gz"))
    served.pop(path) if content is None else served.update({path: content})
    done = fetch("nq")
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]
    assert not home.exists()


def test_a_users_collection_of_the_same_name_is_left_alone(fetch, docs):
    before = store.index([docs], "nq").passages
    assert "already holds other files" in fetch("nq").stderr
    assert len(store.open_collection("nq").passages) == before
