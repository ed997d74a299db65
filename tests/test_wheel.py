"""The wheel, installed outside the checkout beside its declared dependencies and nothing else."""

import json
import os
import re
import select
import socket
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path
from urllib.request import urlopen

import pytest
from gradio_client import Client
from packaging.requirements import Requirement

from skillrag.model.download import model_folder
from tests.conftest import SMALL_MODEL
from tests.ui.visitor import free_port

ROOT = Path(__file__).parents[1]
SMALL = ["--model", SMALL_MODEL, "--precision", "full", "-k", "1", "--passage-tokens", "16"]


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def needed(distribution, extra, found):
    """Add to `found` all that pip would install for this distribution."""
    for wanted in map(Requirement, distribution.requires or ()):
        if not wanted.marker or wanted.marker.evaluate({"extra": extra}):
            its = metadata.distribution(wanted.name)
            for its_extra in ("", *wanted.extras):
                if (its.name, its_extra) not in found:
                    found[its.name, its_extra] = its
                    needed(its, its_extra, found)
    return found


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    output(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The new environment's scripts. Its dependencies are links to ours: torch is too large."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    scripts, packages = Path(paths["scripts"]), Path(paths["purelib"])
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    output(*pip, "install", "--no-deps", "--no-index", wheel)
    (ours,) = metadata.distributions(path=[str(packages)])
    tops = {
        file.parts[0]: each.locate_file(file.parts[0])
        for each in needed(ours, "", {}).values()
        for file in each.files
        if file.parts[0] not in ("..", "__pycache__")
    }
    for name, target in tops.items():
        (packages / name).symlink_to(target)
    return scripts


@pytest.fixture
def offline(tmp_path):
    """How to start a process outside the checkout. The test fails if it asks for the network."""
    model_folder(SMALL_MODEL)
    with socket.create_server(("127.0.0.1", 0)) as outside:
        url = f"http://127.0.0.1:{outside.getsockname()[1]}"
        unwanted = re.compile(r"PYTHONPATH|HF_HUB_OFFLINE|.*_PROXY", re.IGNORECASE)
        kept = {name: value for name, value in os.environ.items() if not unwanted.fullmatch(name)}
        proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost"}
        yield {"cwd": tmp_path, "env": kept | proxies | {"HF_ENDPOINT": url}}
        assert not select.select([outside], [], [], 0)[0]


def test_it_holds_the_package_and_the_assets_and_nothing_else(wheel):
    expected = {
        f"skillrag/{path.relative_to(base).as_posix()}"
        for base, pattern in [(ROOT / "skillrag", "**/[!.]*"), (ROOT, "assets/**/[!.]*")]
        for path in base.glob(pattern)
        if path.is_file() and path.suffix != ".pyc"
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.model
def test_every_module_imports_with_no_extra(installed, offline):
    code = """
import importlib, importlib.util, pkgutil, skillrag
assert not any(map(importlib.util.find_spec, ["ray", "pytest"]))
for module in pkgutil.walk_packages(skillrag.__path__, "skillrag."):
    extras = ("skillrag.model.cluster.", "skillrag.speed.peer.")
    if not module.name.startswith(("skillrag.__main__", *extras)):
        importlib.import_module(module.name)
print(skillrag.__file__)
"""
    found = output(installed / "python", "-c", code, **offline)
    assert Path(found.strip()).is_relative_to(installed.parent)


@pytest.mark.model
def test_ask_and_report_work_offline(installed, offline):
    ask = ["ask", "Who directed Perfect Blue?", "--method", "single", "--json", *SMALL]
    (round_,) = json.loads(output(installed / "skillrag", *ask, **offline))["rounds"]
    assert round_["answer"] and len(round_["passages"]) == 1
    report = output(installed / "skillrag", "report", "starter", "--json", **offline)
    assert json.loads(report)["questions"] > 0


@pytest.mark.model
def test_serve_works_offline(installed, offline):
    port = free_port()
    url, command = f"http://127.0.0.1:{port}", [installed / "skillrag", "serve", *SMALL]
    offline["env"]["PORT"] = str(port)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **offline) as server:
        try:
            assert url in server.stdout.readline()
            with urlopen(url) as page:
                assert b"Skill-RAG" in page.read()
            client = Client(url, verbose=False, analytics_enabled=False)
            asked = client.submit("Why?", method="none", api_name="/ask")
            assert asked.result(timeout=240)["trace"]["model"] == SMALL_MODEL
        finally:
            server.kill()
