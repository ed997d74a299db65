"""The server's memory over 200 questions: `python -m scripts.measure_memory`."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import cycle

import numpy as np
import psutil
from gradio_client import Client

from skillrag.datasets import starter
from tests.conftest import SMALL_MODEL

QUESTIONS = 200
SPAN = 40
# The full loop takes five times as long as one retrieval.
METHODS = ["skill", *["single"] * 9]


def resident_megabytes():
    """The server's, after each of the questions, which all differ."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"SKILLRAG_HOME": home}
        command = [sys.executable, "-m", "skillrag", "serve", "--model", SMALL_MODEL]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                url = re.findall(r"http://\S+", server.stdout.readline())[0]
                with closing(Client(url, verbose=False, analytics_enabled=False)) as client:
                    for question, method in zip(
                        starter.questions("test")[:QUESTIONS], cycle(METHODS)
                    ):
                        end = client.predict(question.question, method=method, api_name="/ask")
                        assert end["trace"]
                        yield psutil.Process(server.pid).memory_info().rss / 1e6
            finally:
                server.kill()


def show(megabytes):
    spans = np.reshape(list(megabytes), (-1, SPAN))
    for number, span in enumerate(spans):
        first, last = number * SPAN + 1, (number + 1) * SPAN
        print(f"{first}-{last}: median {np.median(span):,.0f} MB, most {span.max():,.0f} MB")
    # The first span fills the caches.
    print(f"last span over second: {np.median(spans[-1]) / np.median(spans[1]):.3f}")


if __name__ == "__main__":
    show(resident_megabytes())
