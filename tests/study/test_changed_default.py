"""A study goes on after the default model has changed, as by an upgrade or a new GPU."""

import pytest

from skillrag import SkillRag, SkillRagError
from skillrag.cli import main
from skillrag.loop.runtime import Runtime
from skillrag.model.choice import GEMMA_SMALL, SMOLLM2, SMOLLM3
from skillrag.study.store import Study
from skillrag.trace import ModelInfo
from tests.scripted import knows, runtime_of, script

QUESTIONS = ["What do late books cost?", "When do the doors open?"]


@pytest.fixture
def default(monkeypatch):
    def make_default(model, usual_precision):
        def load(name, precision, *_):
            runtime = runtime_of(script(knows("nine crowns", "nine crowns")))
            runtime.model.info = ModelInfo(name or model, "w", precision or usual_precision, (1, 2))
            runtime.reload_calibration()
            return runtime

        monkeypatch.setattr(Runtime, "load", load)

    return make_default


@pytest.mark.parametrize("command", [["study", "starter"], ["plant", "starter"]])
def test_the_same_command_goes_on_with_the_studys_model(default, command, capsys):
    command = [*command, "--name", "s", "--limit"]
    default(SMOLLM2, "int8")
    assert main([*command, "2"]) == 0
    begun = len(Study.open("s").finished())
    default(GEMMA_SMALL, "nf4")
    assert main([*command, "4"]) == 0
    assert len(Study.open("s").finished()) > begun
    assert f"{SMOLLM2} in int8. The study was begun with it." in capsys.readouterr().err
    assert main([*command, "4", "--model", GEMMA_SMALL]) == 1
    assert f"model was {SMOLLM2}, now {GEMMA_SMALL}" in capsys.readouterr().err


@pytest.mark.parametrize(("begun", "now"), [(SMOLLM2, SMOLLM3), (SMOLLM3, SMOLLM2)])
def test_a_study_keeps_its_model_when_free_memory_changes_the_default(default, begun, now):
    command = ["study", "starter", "--name", "s", "--limit"]
    default(begun, "int8")
    assert main([*command, "1"]) == 0
    default(now, "int8")
    assert main([*command, "2"]) == 0
    assert [it.model for it in Study.open("s").traces("skill")] == [begun, begun]


def test_gemma_is_not_loaded_on_a_machine_that_would_not_choose_it(default, capsys):
    command = ["study", "starter", "--name", "s", "--limit", "1"]
    default(GEMMA_SMALL, "nf4")
    assert main(command) == 0
    default(SMOLLM2, "int8")
    assert main(command) == 1
    assert f"model was {GEMMA_SMALL}, now {SMOLLM2}" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*no trained gate")
def test_the_same_call_goes_on_with_the_studys_model(default):
    default(SMOLLM2, "int8")
    SkillRag().study(QUESTIONS[:1], name="s")
    default(GEMMA_SMALL, "nf4")
    rag = SkillRag()
    with pytest.warns(UserWarning, match=f"begun with {SMOLLM2}"):
        rag.study(QUESTIONS, name="s")
    assert [it.model for it in Study.open("s").traces("skill")] == [SMOLLM2, SMOLLM2]
    assert rag.ask(QUESTIONS[0]).model == GEMMA_SMALL
    with pytest.raises(SkillRagError, match="model was"):
        SkillRag(GEMMA_SMALL).study(QUESTIONS, name="s")
