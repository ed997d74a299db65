"""A real OpenAI-compatible server, `transformers serve`, writes for a real observer."""

import os
import subprocess
import sys
from contextlib import suppress

import httpx

from skillrag.model.endpoint import Endpoint
from skillrag.settings import Settings
from skillrag.study.running import run_study
from skillrag.study.store import Study
from skillrag.trace import Question
from tests.conftest import SMALL_MODEL
from tests.scripted import LIBRARY
from tests.ui.visitor import free_port, until


def test_a_study_is_written_by_a_real_server_and_outlasts_it(small_runtime):
    port = free_port()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMALL_MODEL]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    runtime = small_runtime.with_writer(Endpoint(SMALL_MODEL, f"http://127.0.0.1:{port}/v1"))
    questions = [Question("film", "Who directed Red Ferry?"), Question("fees", "What is Band C?")]

    def study(count):
        run_study(runtime, "served", questions[:count], LIBRARY, ["single"], Settings(k=1))
        return Study.open("served")

    def is_up():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with subprocess.Popen(command + options, env=offline) as server:
        try:
            until(is_up, 300)
            trace = study(1).trace("film", "single", states=True)
        finally:
            server.kill()
    (round_,) = trace.rounds
    assert (trace.writer, round_.passages[0].id) == (SMALL_MODEL, "film")
    assert round_.answer and round_.states.shape == (4, 576)

    without = study(2)
    assert without.finished() == [("film", "single")]
    assert str(port) in without.errors()["fees"]
