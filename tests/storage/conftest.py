import json
import shutil

import pytest

from tests.storage.contents import RELEASES


@pytest.fixture(params=sorted(path.name for path in RELEASES.glob("*/")))
def sample(request, home):
    """The home is a copy of a release's sample. Gives what that release read from each entry."""
    shutil.copytree(RELEASES / request.param / "home", home)
    lines = (RELEASES / request.param / "contents.jsonl").read_text().splitlines()
    return dict(map(json.loads, lines))
