from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from skillrag.study.logs import sufficiency
from skillrag.study.logs.backing import Logistic
from skillrag.study.logs.example import open_example
from skillrag.study.logs.observer import PROMPT_ID
from skillrag.study.logs.observing import observe_study
from skillrag.study.logs.sufficiency import SufficiencyProbe, shipped_probe
from skillrag.trace import LOGGED, Fingerprint
from tests.logs import imported
from tests.scripted import ScriptedModel


@pytest.mark.parametrize(("revision", "enough"), [("scripted", {"right"}), ("other", None)])
def test_states_overrule_a_yes_only_for_the_model_that_the_probe_was_made_for(
    tmp_path, monkeypatch, revision, enough
):
    model = ScriptedModel(
        lambda it: ("Yes", 1 if "Who directed" in it.messages[0].content else 0.01)
    )
    model.telling = 8
    made_for = Fingerprint(replace(model.info, revision=revision), PROMPT_ID)
    probe = SufficiencyProbe(made_for, 1, Logistic((0.5, *[2.0] * 8, *[0.0] * 8), -17))
    monkeypatch.setattr(sufficiency, "SHIPPED", tmp_path / "probe.json")
    sufficiency.SHIPPED.write_bytes(TypeAdapter(SufficiencyProbe).dump_json(probe))
    observe_study(study := imported(tmp_path), model)
    read = {it.id: it.rounds[0].evidence.likeliest for it in study.traces(LOGGED)}
    assert {id_ for id_ in read if read[id_] == "enough"} == (enough or set(read))


def test_the_shipped_probe_reads_the_usual_observer_under_todays_prompt():
    trace = next(iter(open_example().traces(LOGGED, states=True)))
    probe = shipped_probe(Fingerprint(trace.fingerprint.model, PROMPT_ID))
    assert 0 < probe.of(0.5, trace.rounds[0].states) < 1
