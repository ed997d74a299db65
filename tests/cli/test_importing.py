import json
from contextlib import nullcontext

import pytest

from skillrag.cli import main
from skillrag.cli.commands import importing
from skillrag.diagnosis import causes
from skillrag.model.choice import OBSERVER, SMOLLM2
from tests import logs
from tests.scripted import runtime_of


@pytest.fixture
def json_of(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def loaded(monkeypatch):
    """The names of the models that were asked for."""
    names = []

    def load(arguments):
        names.append(arguments.model)
        return nullcontext(runtime_of(logs.observe))

    monkeypatch.setattr(importing, "batch_runtime", load)
    return names


def test_import_with_no_model_then_causes_and_marks(tmp_path, json_of, loaded, capsys):
    path = logs.written(tmp_path, [*logs.ROWS, {"answer": "lost"}])
    result = json_of("import", path, "--name", "theirs", "--no-model", "--system", "Help desk")
    assert (result["study"], result["questions"], result["skipped"]) == ("theirs", 6, 1)
    assert (result["writers"], result["observer"], loaded) == (["Help desk"], None, [])
    found = json_of("causes", "theirs")
    assert (found["method"], found["right"], found["wrong"]) == ("logged", 1, 3)
    assert list(found["causes"]) == [
        causes.NOT_IN_PASSAGES,
        causes.NOT_USED,
        causes.ANSWERED_ANYWAY,
    ]
    assert [each["id"] for each in found["suspects"]] == ["invented"]
    json_of("mark", "invented", "--study", "theirs", "--wrong")
    assert json_of("causes", "theirs")["wrong"] == 4
    assert main(["causes", "theirs"]) == 0
    assert "The answers are by Help desk. No model has observed them." in capsys.readouterr().out


def test_import_observes_in_steps_and_loads_no_model_once_done(tmp_path, json_of, loaded):
    path = logs.written(tmp_path)
    assert json_of("import", path, "--name", "theirs", "--limit", 2)["observed"] == 2
    assert json_of("import", "--name", "theirs")["observed"] == 6
    assert json_of("import", path, "--name", "theirs")["observed"] == 6
    assert loaded == [OBSERVER, "scripted"]
    (suspect,) = json_of("causes", "theirs")["suspects"]
    assert suspect["unbacked"] == ["She won an Oscar."]


def test_a_model_that_cannot_tell_is_warned_of(tmp_path, loaded, capsys):
    assert main(["import", str(logs.written(tmp_path)), "--name", "s", "--model", SMOLLM2]) == 0
    assert "near chance" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--name", "starter"], "built in"),
        (["--name", "s", "--collection", "nowhere"], "no collection named"),
        (["--name", "s", "--try-skills"], "add --collection"),
        (["--name", "s", "--no-model", "--model", "m"], "does not go with"),
        (["--name", "s", "--column", "answer=reply"], "no column named 'reply'"),
    ],
)
def test_a_refused_import_stores_nothing(tmp_path, home, capsys, flags, message):
    assert main(["import", str(logs.written(tmp_path)), *flags]) == 1
    assert message in capsys.readouterr().err
    assert not list(home.glob("studies/*.sqlite"))
