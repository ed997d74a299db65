import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import torch
from huggingface_hub.utils import filter_repo_objects

from skillrag.errors import SkillRagError
from skillrag.model import download, loading
from skillrag.model.choice import GEMMA_LARGE, GEMMA_SMALL, SMOLLM2, SMOLLM3, choices
from skillrag.model.download import weights_digest
from skillrag.model.hardware import Hardware, detect_hardware


def machine(device, gpu=0.0, memory=16.0, **more):
    return Hardware(device, gpu, memory_free_gb=memory, **more)


@pytest.mark.parametrize(
    ("hardware", "precision", "expected"),
    [
        (Hardware("cuda", 24), None, (GEMMA_LARGE, "nf4", "cuda")),
        (Hardware("cuda", 8), None, (GEMMA_SMALL, "nf4", "cuda")),
        (machine("cuda", 2), None, (SMOLLM3, "int8", "cpu")),
        (machine("cuda", 2, memory=6), None, (SMOLLM2, "int8", "cpu")),
        (Hardware("cuda", 2, chosen=True), None, (SMOLLM2, "full", "cuda")),
        (machine("cpu", memory=8), None, (SMOLLM3, "int8", "cpu")),
        (machine("cpu", memory=6), None, (SMOLLM2, "int8", "cpu")),
        (machine("cpu", memory=12), "full", (SMOLLM2, "full", "cpu")),
        (machine("mps"), None, (SMOLLM3, "full", "mps")),
        (machine("mps", memory=8), None, (SMOLLM2, "full", "mps")),
        (machine("mps", memory=8), "int8", (SMOLLM3, "int8", "cpu")),
        (machine("cuda", 24), "int8", (SMOLLM3, "int8", "cpu")),
        (Hardware("cuda", 40, bfloat16=True), "full", (GEMMA_LARGE, "full", "cuda")),
        (Hardware("cuda", 16, bfloat16=True), "full", (GEMMA_SMALL, "full", "cuda")),
        (Hardware("cuda", 10), "full", (SMOLLM3, "full", "cuda")),
        (Hardware("cuda", 6), "full", (SMOLLM2, "full", "cuda")),
    ],
)
def test_each_hardware_and_precision_gets_a_model_that_fits(hardware, precision, expected):
    best = choices(hardware, None, precision)[0]
    assert (best.name, best.precision, best.device) == expected


def test_short_memory_is_given_as_the_reason_but_never_overrules_a_named_model():
    short = machine("cpu", memory=5.5)
    (fallback,) = choices(short, None, None)
    assert "needs 7 GB of free memory, and this machine has 5.5 GB" in fallback.reason
    assert [it.name for it in choices(short, SMOLLM3, None)] == [SMOLLM3]


@pytest.mark.parametrize(
    ("weights", "free", "cache"), [(3.2, 16, 2.3), (1.8, 16, 3), (1.8, 4.8, 2), (1.8, 2, 1)]
)
def test_the_cache_shrinks_to_the_memory_that_is_free(weights, free, cache):
    assert loading.int8_cache_bytes(int(weights * 1e9), int(free * 1e9)) == cache * 1e9


def test_an_upgrade_that_cannot_download_the_new_default_runs_the_old_one(monkeypatch):
    def engine(choice, report):
        if choice.name == SMOLLM3:
            raise SkillRagError("the Hub cannot be reached")

    monkeypatch.setattr(loading, "_engine", engine)
    monkeypatch.setattr(loading, "detect_hardware", lambda _: machine("cpu"))
    loaded = loading.load()
    assert (loaded.choice.name, loaded.notices) == (SMOLLM2, ("the Hub cannot be reached",))


def test_a_device_that_cannot_serve_is_refused(monkeypatch):
    with pytest.raises(SkillRagError, match="int8 runs only on the CPU"):
        choices(Hardware("cuda", 24, chosen=True), None, "int8")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SkillRagError, match="no cuda device"):
        detect_hardware("cuda")
    with pytest.raises(SkillRagError, match="Unknown device"):
        detect_hardware("tpu")


def test_a_card_too_old_for_torch_gives_way_to_the_cpu_with_a_notice(tiny, monkeypatch):
    ones = torch.ones

    def old_card(*shape, **options):
        if options.get("device") == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with...")
        return ones(*shape, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", old_card)
    loaded = loading.load(tiny["llama"])
    assert (loaded.choice.device, loaded.choice.precision) == ("cpu", "int8")
    assert "no kernel image is available), so the CPU is used" in loaded.notices[0]
    assert detect_hardware("cpu").notice is None
    with pytest.raises(SkillRagError, match="--device cpu"):
        detect_hardware("cuda")


def test_weights_for_apples_gpu_are_cast_on_one_thread(tiny, monkeypatch):
    monkeypatch.setenv("HF_DEACTIVATE_ASYNC_LOAD", "")
    monkeypatch.setattr(
        "transformers.AutoModelForCausalLM.from_pretrained",
        lambda *_, **__: os.environ["HF_DEACTIVATE_ASYNC_LOAD"],
    )
    seen = [loading.load_network(Path(tiny["llama"]), "full", it) for it in ("cpu", "mps")]
    assert seen == ["", "1"]


@pytest.mark.parametrize("lost", ["tokenizer.json", "chat_template.jinja", "model.safetensors"])
def test_a_cached_model_that_lacks_a_file_is_completed(tiny, tmp_path, monkeypatch, lost):
    cached = shutil.copytree(tiny["llama"], tmp_path / "cached")
    monkeypatch.setattr(download, "_snapshot", lambda *_, **__: cached)
    monkeypatch.setattr(download, "_download", lambda *_: Path(tiny["llama"]))
    assert download.model_folder("a/model") == cached
    (cached / lost).unlink()
    assert download.model_folder("a/model") == Path(tiny["llama"])


def test_weights_that_a_repository_holds_twice_are_downloaded_once(monkeypatch):
    files = ["consolidated.safetensors", "model-00001-of-00003.safetensors", "original/params.json"]
    monkeypatch.setattr(
        download, "snapshot_download", lambda _, **rules: list(filter_repo_objects(files, **rules))
    )
    assert download._snapshot("mistralai/any") == ["model-00001-of-00003.safetensors"]


def test_a_gemma_that_will_not_fit_or_is_gated_falls_back_visibly(monkeypatch):
    def engine(choice, report):
        if choice.name == GEMMA_LARGE:
            raise torch.OutOfMemoryError
        if choice.name == GEMMA_SMALL:
            raise SkillRagError("accept its licence")

    monkeypatch.setattr(loading, "_engine", engine)
    monkeypatch.setattr(loading, "detect_hardware", lambda _: Hardware("cuda", 24))
    loaded = loading.load()
    assert (loaded.choice.name, loaded.choice.precision) == (SMOLLM3, "full")
    assert "does not fit" in loaded.notices[0]
    assert "accept its licence" in loaded.notices[1]
    with pytest.raises(SkillRagError, match="accept its licence"):
        loading.load(GEMMA_SMALL)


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
    (copy / "tokenizer.json").unlink()
    with pytest.raises(SkillRagError, match="needs its tokenizer's files"):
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
