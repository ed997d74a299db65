"""Which gate a model gets, now that more than one is shipped."""

from dataclasses import replace

from skillrag.corpus.store import open_collection
from skillrag.loop.calibration import card_digest, save_calibration, shipped_calibrations
from skillrag.loop.prompts import v1, v2
from skillrag.loop.runtime import Runtime
from skillrag.loop.signals import evidence_signals, signals
from skillrag.model.choice import OBSERVER, SMOLLM2
from skillrag.settings import Settings
from tests.scripted import ScriptedModel, script


def runtime_for(name):
    model = ScriptedModel(script(lambda _: "Answer: no"))
    if shipped := shipped_calibrations().get(name):
        model.info = shipped.card.fingerprint.model
    return Runtime(model, "")


def test_smollm3_diagnoses_its_evidence_without_being_calibrated():
    runtime = runtime_for(OBSERVER)
    assert (runtime.prompts, runtime.default_router) == (v2.PROMPTS, "diagnosis")
    assert runtime.calibration.evidence_probes
    assert not runtime.notices
    read = signals("?", [], open_collection("starter")) | evidence_signals(None, None)
    assert runtime.calibration.card.diagnosis_router.signals == tuple(read)


def test_a_gate_that_the_user_trained_under_older_prompts_comes_before_a_shipped_one():
    older, shipped = shipped_calibrations()[SMOLLM2], shipped_calibrations()[OBSERVER].card
    made = replace(shipped.fingerprint, answer_prompt=v1.PROMPTS.answer_id)
    own = replace(older.card, fingerprint=made)
    save_calibration(replace(older, card=own))
    runtime = runtime_for(OBSERVER)
    assert card_digest(runtime.calibration.card) == card_digest(own)
    assert runtime.for_settings(Settings(answers="full")).calibration.card == shipped
    assert runtime.for_calibration(Settings()).prompts == v2.PROMPTS


def test_a_model_with_no_gate_borrows_the_router_that_it_borrowed_in_the_first_release():
    borrowed = runtime_for("another").trained_router
    assert borrowed == shipped_calibrations()[SMOLLM2].card.trained_router
    assert borrowed != shipped_calibrations()[OBSERVER].card.trained_router
