"""How the app holds up under twenty visitors: `python -m scripts.measure_load`."""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np

from skillrag.analysis.maps.projection import PROJECTIONS
from skillrag.corpus.store import open_collection
from skillrag.datasets import starter
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.ui.page import build_page
from skillrag.ui.server.address import Address
from skillrag.ui.server.background_run import AWAY_SECONDS
from skillrag.ui.server.launch import launch
from skillrag.ui.server.model_service import ModelService
from tests.conftest import SMALL_MODEL
from tests.ui.visitor import Visitor, free_port, until

VISITORS, ASKING, QUESTIONS_EACH = 20, 5, 3
QUESTIONS = [each.question for each in starter.questions("test")]


def show(name, seconds):
    median, high, slowest = np.percentile(seconds, [50, 95, 100])
    figures = f"median {median:.2f} s, 95% {high:.2f} s, slowest {slowest:.2f} s"
    print(f"{name}: {figures}, of {len(seconds)}", flush=True)


@contextmanager
def timed(seconds):
    began = time.perf_counter()
    yield
    seconds.append(time.perf_counter() - began)


@contextmanager
def public_server():
    """In a process of its own, so that the visitors do not share its interpreter."""
    port = free_port()
    command = [sys.executable, "-m", "skillrag", "serve", "--public", "--model", SMALL_MODEL]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.PIPE) as server:
        try:
            next(line for line in server.stdout if b"Skill-RAG is at" in line)
            url = f"http://127.0.0.1:{port}/"
            list(Visitor(url).ask("Is the model ready?", Method="none"))
            yield url
        finally:
            server.kill()


def browse(visitor, seed, times, done):
    """Every second or two: another layer or projection, and then a failure's run."""
    chance = random.Random(seed)
    time.sleep(chance.uniform(0, 2))
    with timed(times["open the page"]):
        assert "sr-column" in visitor.do(None, "load")
    with timed(times["open the atlas"]):
        table = visitor.view("atlas", study="starter")["table"]
    while not done.wait(chance.uniform(1, 2)):
        layer, projection = chance.choice(table["layers"]), chance.choice(list(PROJECTIONS))
        request = {"layer": layer, "projection": projection, "table": table["version"]}
        with timed(times["another layer or projection"]):
            assert visitor.view("atlas", study="starter", **request)["map"]
        time.sleep(chance.uniform(1, 2))
        sent = {"action": "open", "question": chance.choice(table["columns"]["id"])}
        with timed(times["open a failure's run"]):
            assert "sr-column" in visitor.send("columns", **sent)


def ask(visitor, number, times):
    for question in QUESTIONS[number : ASKING * QUESTIONS_EACH : ASKING]:
        frames = visitor.ask(f"Visitor {number} asks: {question}")
        with timed(times["a whole question, with its wait"]):
            with timed(times["first sign of the place in the queue, or of the run"]):
                first = next(frames)
            *_, last = frames
        assert 'data-state="finished"' in last
        assert "in the queue" in first or "sr-round" in first


def crowd(url, asking):
    visitors, times, done = [Visitor(url) for _ in range(VISITORS)], defaultdict(list), Event()
    with ThreadPoolExecutor(VISITORS) as threads:
        browsing = [
            threads.submit(browse, visitors[n], n, times, done) for n in range(ASKING, VISITORS)
        ]
        try:
            list(threads.map(lambda n: ask(visitors[n], n, times), range(asking)))
            time.sleep(0 if asking else 15)
        finally:
            done.set()
        for each in browsing:
            each.result()
    print(f"{VISITORS - ASKING} browsing, {asking} asking")
    for name, seconds in times.items():
        show(f"  {name}", seconds)
    heard = [set(re.findall(r"Visitor (\d+) asks", "".join(it.heard))) for it in visitors]
    print(f"  saw another's question: {sum(bool(it - {str(n)}) for n, it in enumerate(heard))}")


def hang_ups(url):
    seconds = []
    for n in range(20, 35, 3):
        runs = [Visitor(url).ask(question) for question in QUESTIONS[n : n + 3]]
        *_, waiting = [next(run) for run in runs]
        assert "number 1 in the queue" in waiting
        with timed(seconds):
            runs[0].close()
            next(frame for frame in runs[2] if "in the queue" not in frame)
        for run in runs:
            run.close()
        time.sleep(AWAY_SECONDS + 3)
    show("from a visitor's leaving to the start of the next question", seconds)


def beside_a_study(studying):
    """Only the owner's server runs studies. Each call loads the model afresh, with no cache."""
    service, seconds = ModelService(), []
    page = build_page(service, Settings())
    visitor = Visitor(launch(page, service.access, Address(port=free_port())))
    service.load(SMALL_MODEL, None)
    until(lambda: not service.progress, 600)

    def work(runtime, report, stopped):
        questions, passages = starter.questions("train"), open_collection("starter")
        run_study(runtime, "s", questions, passages, ["skill"], Settings(), False, report, stopped)

    if studying:
        study = service.start_study("s", work)
        until(lambda: study.progress.unit == "question")
    for question in QUESTIONS[:5]:
        time.sleep(1)
        with timed(seconds):
            list(visitor.ask(question))
    if studying:
        assert study.running
        service.stop_study()
        study.wait()
    page.close(verbose=False)
    return sum(seconds)


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ["SKILLRAG_HOME"] = home
        with public_server() as url:
            # The crowd comes first, so that it meets a server that has drawn no map yet.
            crowd(url, ASKING)
            crowd(url, 0)
            hang_ups(url)
        alone, beside = beside_a_study(False), beside_a_study(True)
        print(f"five questions: {alone:.1f} s alone, {beside:.1f} s during a study", end=" ")
        print(f"({beside / alone:.2f} times)")


if __name__ == "__main__":
    main()
