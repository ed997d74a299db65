from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from skillrag.errors import SkillRagError
from skillrag.model import doctor, download, loading
from skillrag.model.choice import GEMMA_LARGE, SMOLLM2, SMOLLM3
from skillrag.model.hardware import Hardware

GPU, CPU = Hardware("cuda", 24), Hardware("cpu")


@pytest.fixture
def examine(monkeypatch, tmp_path):
    """Every model on its Hub has 3.4 GB, and its two folders are on one disk."""
    size_of_folder = download.size_of
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "models"))

    def run(hardware, refused=(), disk=100, memory=16, name=None, precision=None, driver=None):
        def size_of(model):
            if any(word in model for word in refused):
                raise SkillRagError(f"{model} is gated: accept its licence.")
            return size_of_folder(model) if Path(model).is_dir() else download.Size(3.4e9, 3.4e9)

        monkeypatch.setattr(download, "size_of", size_of)
        monkeypatch.setattr("shutil.which", lambda _: driver)
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=disk * 1e9))
        monkeypatch.setattr(
            "psutil.virtual_memory", lambda: SimpleNamespace(available=memory * 1e9)
        )
        hardware = replace(hardware, memory_free_gb=memory)
        findings = {each.about: each for each in doctor.examine(hardware, name, precision)}
        return findings, {about: each.fix for about, each in findings.items() if each.fix}

    return run


def test_a_gpu_that_torch_cannot_use_is_a_problem(examine):
    assert "build of torch" in examine(CPU, driver="nvidia-smi")[1]["Hardware"]
    assert examine(GPU, driver="nvidia-smi")[1] == {}
    assert examine(Hardware("cpu", chosen=True), driver="nvidia-smi")[1] == {}
    assert "no kernel" in examine(Hardware("cpu", notice="It has no kernel."))[1]["Hardware"]


def test_a_ready_gpu_gets_gemma_and_has_no_problem(examine):
    findings, fixes = examine(GPU)
    assert findings["Model"].found.startswith(f"{GEMMA_LARGE} in nf4")
    assert fixes == {}


def test_no_access_to_gemma_is_a_problem_only_where_it_would_run(examine):
    findings, fixes = examine(GPU, ["gemma"])
    assert findings["Model"].found.startswith(SMOLLM3)
    assert list(fixes) == ["Gemma2"] and "accept its licence" in fixes["Gemma2"]
    assert examine(CPU, ["gemma"])[1] == {}


def test_a_named_model_that_cannot_be_had_is_a_problem(examine):
    assert list(examine(CPU, ["mine"], name="mine/model")[1]) == ["Model"]


def test_the_fallback_is_named_with_its_reason_and_is_no_problem(examine):
    findings, fixes = examine(CPU, memory=6)
    assert findings["Model"].found.startswith(SMOLLM2) and "7 GB" in findings["Model"].found
    assert fixes == {}


def test_too_little_memory_and_disk_say_what_to_do(examine):
    _, fixes = examine(CPU, disk=2, memory=4)
    assert "360M" in fixes["Memory"]
    assert "3.4 GB" in fixes["Disk for models"] and "HF_HOME" in fixes["Disk for models"]


def test_the_download_and_the_int8_weights_add_up_on_one_disk(examine):
    ((about, fix),) = examine(CPU, disk=4)[1].items()
    assert about == "Disk for your data" and "5.6 GB" in fix
    assert examine(CPU, disk=4, precision="full")[1] == {}


def test_a_named_models_memory_depends_on_its_precision(examine):
    assert examine(CPU, memory=9, name="mine/model")[1] == {}
    assert "11 GB" in examine(CPU, memory=9, name="mine/model", precision="full")[1]["Memory"]


def test_only_this_models_int8_weights_count_as_made(examine, tiny):
    made = loading.int8_path(download.weights_digest(Path(tiny["llama"])))
    made.parent.mkdir(parents=True)
    made.touch()
    findings, fixes = examine(CPU, disk=0.5, name=tiny["llama"])
    assert "runs offline" in findings["Model"].found and fixes == {}
    assert list(examine(CPU, disk=0.5, name=tiny["gemma2"])[1]) == ["Disk for your data"]


def test_a_home_that_is_a_file_is_named(examine, home):
    home.write_text("")
    assert "not a folder" in examine(CPU)[1]["Disk for your data"]
