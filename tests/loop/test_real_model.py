from skillrag.corpus.store import open_collection
from skillrag.loop.events import Writing
from skillrag.settings import Settings

QUESTION = "Where did the director of Perfect Blue go to college?"


def test_the_whole_loop_runs_on_a_real_model(small_runtime):
    settings = Settings(threshold=1.0, rounds=2, k=2)
    events = list(small_runtime.ask(QUESTION, open_collection("starter"), "skill", settings))
    trace = events[-1].trace
    assert len({event.text for event in events if isinstance(event, Writing)}) > 5
    assert trace.outcome in ("unsure", "abstained")
    assert trace.rounds[1].passages[0].title == "Perfect Blue"
    assert trace.rounds[1].routing.router == "prompt"
    assert abs(sum(trace.rounds[1].routing.scores.values()) - 1) < 1e-5
    assert all(r.answer and r.states.shape == (4, 576) for r in trace.rounds)


def test_another_models_prober_is_not_used_and_the_user_is_told(small_runtime):
    *_, end = small_runtime.ask(
        "Which planet is red?", open_collection("starter"), "none", Settings()
    )
    assert end.trace.rounds[0].verdict.gate == "token probability"
    assert "SmolLM2-135M-Instruct has no trained gate yet" in small_runtime.notices[-1]
