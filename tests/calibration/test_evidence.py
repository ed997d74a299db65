from dataclasses import astuple, replace

import numpy as np
import pytest

from skillrag.calibration.attempts import Attempt, folds_of
from skillrag.calibration.calibrate import calibrate, starter_set
from skillrag.calibration.evidence_probes import train_evidence_probes
from skillrag.calibration.plan import QuestionSet
from skillrag.calibration.planted import planted_evidence
from skillrag.corpus.collection import Collection
from skillrag.loop.prompts import v1, v2
from skillrag.loop.routers import DiagnosisRouter
from skillrag.loop.skill import Failure
from skillrag.model.requests import Reply
from skillrag.settings import Settings
from skillrag.trace import Cost, Evidence, Passage, Question
from tests.calibration.test_calibrating import SAY, SETS, starter_script
from tests.scripted import LIBRARY, runtime_of, script

TWO_STEPS = Question("q", "Where was the Red Ferry director raised?", ("Tromso",), ("film", "lind"))


def planted(question, collection=LIBRARY):
    return planted_evidence(question, runtime_of(None).pipeline(collection, Settings()))


def test_planted_evidence_differs_only_in_the_support_and_part_of_it_lacks_the_answer():
    found = planted(TWO_STEPS)
    assert {state: TWO_STEPS.evidence_in(it) for state, it in found.items()} == {
        state: state for state in ("enough", "partial", "none")
    }
    assert {len(set(passages)) for passages in found.values()} == {3}
    changed = [
        whole.id
        for whole, part in zip(found["enough"], found["partial"], strict=True)
        if whole != part
    ]
    assert changed == ["lind"]


def test_a_look_alike_never_gives_the_answer():
    leak = Passage("leak", "Red Ferry director", "The Red Ferry director was raised in Tromso.")
    found = planted(TWO_STEPS, Collection.in_memory("leaky", [*LIBRARY.passages, leak]))
    assert not any("Tromso" in it.text for state in ("partial", "none") for it in found[state])


def test_one_piece_of_support_has_no_part_and_unknown_support_plants_nothing():
    assert set(planted(replace(TWO_STEPS, support=("lind",)))) == {"enough", "none"}
    assert planted(replace(TWO_STEPS, support=())) == {}
    assert planted(replace(TWO_STEPS, support=("gone",))) == {}


def attempts_in(states, signal):
    chance, attempts = np.random.default_rng(0), []
    for n in range(180):
        state = states[n % len(states)]
        written, checked = chance.normal(size=(2, 2, 40)).astype(np.float32)
        checked[:, states.index(state)] += signal
        reply, check = (
            Reply("", (0,), (-1.0,), it, (0.5, 0.5), Cost()) for it in (written, checked)
        )
        # Twins would be a giveaway if one question could straddle a fold.
        attempts += [
            Attempt(str(n), stage, state == "enough", reply, check, state)
            for stage in ("planted", "after")
        ]
    return attempts


@pytest.mark.parametrize("states", [("enough", "partial", "none"), ("enough", "none")])
def test_the_probes_name_each_state_that_they_were_shown_and_no_other(states):
    attempts = attempts_in(states, signal=6)
    trained = train_evidence_probes(attempts, folds_of(attempts))
    readings = trained.held_out.items()
    assert np.mean([read.evidence.likeliest == it.evidence for it, read in readings]) > 0.95
    assert np.mean([(read.backed > 0.5) == it.right for it, read in readings]) > 0.95
    assert all(sum(astuple(read.evidence)) == pytest.approx(1) for _, read in readings)
    assert (trained.auroc["probes"].n, trained.auroc["check turn"].value) == (180, 0.5)


def test_the_probes_find_nothing_in_noise():
    attempts = attempts_in(("enough", "partial", "none"), signal=0)
    assert train_evidence_probes(attempts, folds_of(attempts)).auroc["probes"].value < 0.62


def checking(say):
    """The check turn knows whether the starter's support is in the prompt."""
    starter = starter_set()

    def checked(request):
        if request.messages[-1].content == v2.PROMPTS.reread:
            return "Nothing."
        if request.messages[-1].content != v2.PROMPTS.check:
            return say(request)
        task = request.messages[-3].content
        asked = next(it for it in starter.questions if task.endswith(it.question))
        support = [starter.collection.passage(it).text[:40] for it in asked.support]
        return 0.95 if support and all(it in task for it in support) else 0.05

    return checked


def test_calibration_stores_probes_and_a_router_that_read_each_failure():
    say = checking(starter_script("decompose"))
    card = calibrate(runtime_of(say, checks=True), [starter_set()], Settings()).card
    assert card.evidence_auroc["probes"].value > 0.9 > card.evidence_auroc["word overlap"].value
    assert card.routing.fixed["diagnosis router"].value > card.routing.fixed["at random"].value

    restarted, starter = runtime_of(say, checks=True), starter_set()
    question = next(it for it in starter.questions if it.kind == "multihop").question
    settings = Settings(router="diagnosis", threshold=1.0)
    *_, end = restarted.ask(question, starter.collection, "skill", settings)
    closed, failed = end.trace.rounds[:2]
    assert (failed.routing.router, failed.verdict.gate) == ("diagnosis", "prober")
    assert failed.evidence.partial != failed.evidence.none

    def routed(*rounds):
        router = DiagnosisRouter(card.diagnosis_router)
        with pytest.raises(StopIteration) as end:
            next(router.route(Failure(question, (closed, *rounds)), starter.collection, v2.PROMPTS))
        return end.value.value

    enough = replace(failed, evidence=Evidence(0.9, 0.1, 0), backed=0.3, skill="rewrite")
    assert routed(failed, enough).skill == "focus"
    assert routed(failed, replace(enough, skill="focus")).skill != "focus"


def test_calibrating_again_moves_a_model_to_the_newest_prompts(sample):
    runtime = runtime_of(SAY, checks=True)
    assert runtime.prompts is v1.PROMPTS
    calibration = calibrate(runtime, SETS, Settings(router="prompt"))
    # These questions name no support, so the check turn's own Yes has to do.
    assert (runtime.prompts, calibration.evidence_probes) == (v2.PROMPTS, None)


def test_a_set_with_sentences_for_references_trains_the_gate_for_both_styles():
    reference = "The ferry sails at noon on every odd day of the month."
    questions = [replace(it, answers=(reference,)) for it in SETS[0].questions]
    say = script(
        lambda task: (f"Answer: {reference}", 0.7) if "odd" in task else ("Answer: 5", 0.2)
    )
    runtime = runtime_of(say, checks=True)
    calibrate(runtime, [QuestionSet("docs", questions, LIBRARY)], Settings(router="prompt"))
    assert {80, 256} <= {request.max_tokens for request in runtime.model.requests}
