import json
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.office"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RELEASES = Path(__file__).parent / "storage" / "releases"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SKILLRAG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(params=sorted(path.name for path in RELEASES.glob("*/")))
def sample(request, home):
    """The home is a copy of a release's sample. Gives what that release read from each entry."""
    shutil.copytree(RELEASES / request.param / "home", home)
    lines = (RELEASES / request.param / "contents.jsonl").read_text().splitlines()
    return dict(map(json.loads, lines))


@pytest.fixture(scope="session")
def outside_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside benchmark data is not here")
    return folder


@pytest.fixture(scope="session")
def small_runtime(tmp_path_factory):
    """SmolLM2-135M in this machine's default precision."""
    from skillrag.loop.runtime import Runtime

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKILLRAG_HOME", str(tmp_path_factory.mktemp("small")))
        return Runtime.load(SMALL_MODEL, None)


def pytest_collection_modifyitems(items):
    for item in items:
        if "small_runtime" in item.fixturenames or item.path.parent.name == "model":
            item.add_marker(pytest.mark.model)
