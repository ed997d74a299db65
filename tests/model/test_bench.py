from dataclasses import replace

import pytest

from skillrag.errors import SkillRagError
from skillrag.loop.check import check
from skillrag.loop.gates import UncalibratedGate
from skillrag.loop.prompts import v2
from skillrag.settings import Settings
from skillrag.speed.benchmark import benchmark
from skillrag.speed.fidelity import GatedAttempt, gate_agreement, gated_attempts
from skillrag.speed.recording import record, replay
from skillrag.speed.timing import TimedModel
from skillrag.tasks import silent
from skillrag.trace import Question
from tests.model.test_engine import REQUESTS, engine_for
from tests.scripted import LIBRARY, knows, runtime_of, script


def test_an_attempt_that_opens_with_findings_is_not_read_again_as_one_call():
    def attempt(task):
        if task.endswith("Who or what is the director of Red Ferry?"):
            return "It is by Oda Lind.\nAnswer: Oda Lind", 0.95
        return knows("Tromso", "Tromso")(task)

    plan = "Find first: the director of Red Ferry\n1. Where did #1 grow up?"
    runtime = runtime_of(script(attempt, ["decompose"], plan=plan), checks=True)
    question = Question("q", "Where did the director of Red Ferry grow up?")
    recording = record(
        runtime.model, runtime.pipeline(LIBRARY, Settings()), [[question]], "", silent
    )

    closed, retrieved, decomposed = recording.traces[0].rounds
    assert decomposed.skill == "decompose"
    assert [(it.calls[0][0].messages, it.closed_book) for it in gated_attempts(recording)] == [
        (closed.prompt, True),
        (retrieved.prompt, False),
    ]
    assert [len(it.calls) for it in gated_attempts(recording)] == [1, 2]


def test_float32_reads_the_check_turn_too_where_the_gate_rests_on_it(tiny):
    engine = engine_for(tiny["llama"])
    ((request, reply),) = replay(engine, [REQUESTS[:1]], "", silent).calls
    asked = next(check(request.messages, reply.text, v2.PROMPTS.check))
    ((_, checked),) = replay(engine, [[asked]], "", silent).calls
    gate = UncalibratedGate(checked.option_scores[0] / 2)

    def agreement(recorded):
        attempts = [GatedAttempt(((request, reply), (asked, recorded)), False)]
        found = gate_agreement(gate, None, attempts, engine.runner, engine.chat, silent)
        return found["same_decision"]

    assert agreement(checked) == 1
    assert agreement(replace(checked, option_scores=(0.0, 1.0))) == 0


def bench(folder, peer):
    questions = [Question("q", "Who directed Red Ferry?")]
    settings = Settings(k=1, rounds=1)
    return benchmark(folder, "int8", "cpu", questions, LIBRARY, settings, silent, peer)


def test_steps_count_as_reading_until_the_first_token(tiny):
    model = TimedModel(engine_for(tiny["llama"]))
    (cost,) = [reply.cost for _, reply in replay(model, [REQUESTS[:1]], "", silent).calls]
    assert (model.timing.read_tokens, cost.written_tokens) == (cost.prompt_tokens, 20)
    assert 10 < model.timing.written_tokens < 20


def test_bench_measures_speed_and_fidelity_beside_float32(tiny):
    results = bench(tiny["granite"], peer=False)
    assert results["speedup"].keys() == {"interactive", "batch"}
    assert 0.95 < results["text"]["lowest_state_cosine"] < results["text"]["mean_state_cosine"] < 1
    assert results["tokens_per_second"].keys() >= {"reading", "kernel_reading", "plain_reading"}


def test_llama_cpp_runs_the_same_model_on_the_same_requests(tiny):
    pytest.importorskip("llama_cpp", reason="the peer extra is not installed")
    results = bench(tiny["granite"], peer=True)
    assert results["peer"].keys() == {"reading", "writing", "question", "study"}
    ours, theirs = results["ours"], results["llama.cpp"]
    assert theirs["same_top_token"] > 0.5
    assert theirs["read_tokens"] == ours["read_tokens"]


def test_a_peer_that_is_not_installed_is_named_before_any_model_loads(monkeypatch):
    monkeypatch.setattr("skillrag.speed.benchmark.find_spec", lambda _: None)
    with pytest.raises(SkillRagError, match=r"pip install '\.\[peer\]'"):
        bench("no/model", peer=True)
