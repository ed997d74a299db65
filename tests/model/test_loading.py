import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import torch

from skillrag.errors import SkillRagError
from skillrag.model import loading
from skillrag.model.choice import GEMMA_LARGE, GEMMA_SMALL, SMOLLM, Hardware, choices
from skillrag.model.download import weights_digest


@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        (Hardware("cuda", True, 24), (GEMMA_LARGE, "nf4", "cuda")),
        (Hardware("cuda", True, 8), (GEMMA_SMALL, "nf4", "cuda")),
        (Hardware("cuda", True, 2), (SMOLLM, "int8", "cpu")),
        (Hardware("cpu", True), (SMOLLM, "int8", "cpu")),
        (Hardware("cpu", False), (SMOLLM, "full", "cpu")),
        (Hardware("mps"), (SMOLLM, "full", "mps")),
    ],
)
def test_each_hardware_gets_its_default(hardware, expected):
    best = choices(hardware, None, None)[0]
    assert (best.name, best.precision, best.device) == expected


def test_int8_without_its_kernel_falls_back_and_says_so():
    (choice,) = choices(Hardware("cpu", False), "some/model", "int8")
    assert choice.precision == "full"
    assert "int8 needs" in choice.reason


def test_a_gemma_that_will_not_fit_or_is_gated_falls_back_visibly(monkeypatch):
    def engine(choice, report):
        if choice.name == GEMMA_LARGE:
            raise torch.OutOfMemoryError
        if choice.name == GEMMA_SMALL:
            raise SkillRagError("accept its licence")

    monkeypatch.setattr(loading, "_engine", engine)
    loaded = loading.load(hardware=Hardware("cuda", True, 24))
    assert (loaded.choice.name, loaded.choice.precision) == (SMOLLM, "full")
    assert "does not fit" in loaded.notices[0]
    assert "accept its licence" in loaded.notices[1]
    with pytest.raises(SkillRagError, match="accept its licence"):
        loading.load(GEMMA_SMALL, hardware=Hardware("cuda", True, 24))


def test_a_copy_has_the_same_digest_and_other_weights_do_not(tiny, tmp_path):
    copy = shutil.copytree(tiny["llama"], tmp_path / "copy")
    digests = [weights_digest(Path(folder)) for folder in (copy, tiny["llama"], tiny["gemma2"])]
    assert digests[0] == digests[1] != digests[2]


def test_a_folder_that_is_no_chat_model_is_refused(tiny, tmp_path):
    with pytest.raises(SkillRagError, match="not a usable model"):
        loading.load(str(tmp_path))
    copy = shutil.copytree(tiny["llama"], tmp_path / "copy")
    (copy / "chat_template.jinja").unlink()
    with pytest.raises(SkillRagError, match="no chat template"):
        loading.load(str(copy))


class RefusingHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        status, code = (403, "GatedRepo") if "gated" in self.path else (404, "RepoNotFound")
        if "forbidden" in self.path:
            status, code = 403, ""
        if "empty" in self.path:
            code = "EntryNotFound"
        if "silent" in self.path:
            return
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("name", "reachable", "message"),
    [
        ("a/gated", True, "accept its licence at https://huggingface.co/a/gated"),
        ("a/missing", True, "Unknown model 'a/missing'"),
        ("./no/such/folder", True, "Unknown model './no/such/folder'"),
        ("a/forbidden", True, "(HTTP 403): check that your token"),
        ("a/empty", True, "not a usable model"),
        ("a/silent", True, "cannot be reached"),
        ("a/model", False, "cannot be reached"),
    ],
)
def test_a_failed_download_names_its_cause(tmp_path, name, reachable, message):
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingHub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_OFFLINE": str(int(not reachable)),
        }
        code = f"from skillrag.model.download import model_folder; model_folder({name!r}, print)"
        result = subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )
        hub.shutdown()
    assert message in result.stderr.splitlines()[-1]
    assert "Retrying" not in result.stderr
