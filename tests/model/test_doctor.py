from types import SimpleNamespace

import pytest

from skillrag.errors import SkillRagError
from skillrag.model import doctor, download
from skillrag.model.choice import GEMMA_LARGE, SMOLLM, Hardware

GPU, CPU = Hardware("cuda", True, 24), Hardware("cpu", True)


@pytest.fixture
def examine(monkeypatch):
    def run(hardware, refused=(), disk=100, memory=16, name=None):
        def check_access(model):
            if any(word in model for word in refused):
                raise SkillRagError(f"{model} is gated: accept its licence.")

        monkeypatch.setattr(download, "check_access", check_access)
        monkeypatch.setattr(download, "is_here", lambda _: False)
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=disk * 1e9))
        monkeypatch.setattr(
            "psutil.virtual_memory", lambda: SimpleNamespace(available=memory * 1e9)
        )
        findings = {each.about: each for each in doctor.examine(hardware, name, None)}
        return findings, {about: each.fix for about, each in findings.items() if each.fix}

    return run


def test_a_ready_gpu_gets_gemma_and_has_no_problem(examine):
    findings, fixes = examine(GPU)
    assert findings["Model"].found.startswith(f"{GEMMA_LARGE} in nf4")
    assert fixes == {}


def test_no_access_to_gemma_is_a_problem_only_where_it_would_run(examine):
    findings, fixes = examine(GPU, ["gemma"])
    assert findings["Model"].found.startswith(SMOLLM)
    assert list(fixes) == ["Gemma2"] and "accept its licence" in fixes["Gemma2"]
    assert examine(CPU, ["gemma"])[1] == {}


def test_a_named_model_that_cannot_be_had_is_a_problem(examine):
    assert list(examine(CPU, ["mine"], name="mine/model")[1]) == ["Model"]


def test_too_little_memory_and_disk_say_what_to_do(examine):
    _, fixes = examine(CPU, disk=2, memory=4)
    assert "360M" in fixes["Memory"]
    assert "3.5 GB" in fixes["Disk for models"] and "HF_HOME" in fixes["Disk for models"]
    assert "2.3 GB" in fixes["Disk for your data"]


def test_a_home_that_is_a_file_is_named(examine, home):
    home.write_text("")
    assert "not a folder" in examine(CPU)[1]["Disk for your data"]
