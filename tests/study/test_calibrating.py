from dataclasses import replace

import numpy as np
import pytest

from skillrag.errors import SkillRagError
from skillrag.loop.calibration import find_calibration
from skillrag.model.requests import Reply
from skillrag.settings import Settings
from skillrag.study.calibrating import QuestionSet, calibrate, starter_set
from skillrag.study.prober_training import Attempt, train_prober
from skillrag.trace import Cost, Question
from tests.scripted import LIBRARY, runtime_of, script

QUESTIONS = [
    Question(f"q{n}", f"Is ferry {n} {'odd' if n % 2 else 'even'}?", ("yes",)) for n in range(60)
]
SETS = [QuestionSet("ferries", QUESTIONS, LIBRARY)]
SAY = script(lambda task: ("Answer: yes", 0.7) if "odd" in task else ("Answer: no", 0.2))


def first_round(runtime, question, **settings):
    *_, end = runtime.ask(question, LIBRARY, "none", Settings(**settings))
    return end.trace.rounds[0]


def test_calibration_gives_a_stored_prober_that_gates_new_questions():
    runtime = runtime_of(SAY)
    assert first_round(runtime, "Is it odd?").verdict.gate == "token probability"
    card = calibrate(runtime, SETS, Settings(router="prompt")).card
    assert card.auroc["after"]["states"].value > 0.9
    restarted = runtime_of(SAY)
    assert (restarted.calibration.card, restarted.notices) == (card, ())
    verdicts = [first_round(restarted, f"Is it {word}?").verdict for word in ("odd", "even")]
    assert [(v.gate, v.passed, len(v.by_layer)) for v in verdicts] == [
        ("prober", True, 2),
        ("prober", False, 2),
    ]
    assert card.heads["states"].weights[2:] == (0, 0)


def test_a_stopped_calibration_resumes():
    first, second = runtime_of(SAY), runtime_of(SAY)
    assert (
        calibrate(
            first, SETS, Settings(router="prompt"), stopped=lambda: len(first.model.requests) > 50
        )
        is None
    )
    assert first.calibration is None
    calibrate(second, SETS, Settings(router="prompt"))
    assert len(second.model.requests) <= 2 * len(QUESTIONS) - 45


def test_the_router_that_does_better_is_kept():
    questions = starter_set().questions
    skill_for = {"reworded": "rewrite", "multihop": "decompose", "detail": "focus"}

    def say(request, oracle):
        asked = next(q for q in questions if any(q.question in m.content for m in request.messages))
        if request.options:
            return skill_for.get(asked.kind, "exit") if oracle else "decompose"
        return (f"Answer: {asked.answers[0]}", 0.9) if asked.kind == "known" else "Answer: zzz"

    for oracle, kept in ((False, "trained"), (True, "prompt")):
        runtime = runtime_of(lambda request, oracle=oracle: say(request, oracle))
        runtime.model.info = replace(runtime.model.info, revision=kept)
        assert calibrate(runtime, [starter_set()], Settings()).card.router == kept


def test_a_prober_fits_only_what_made_it(home):
    runtime = runtime_of(SAY)
    calibrate(runtime, SETS, Settings(router="prompt"))
    made = runtime.fingerprint
    found, notices = find_calibration(replace(made, model=replace(made.model, precision="nf4")))
    assert found and "trained in full" in notices[0]
    found, notices = find_calibration(replace(made, answer_prompt="other"))
    assert not found and "another answer prompt" in notices[0]
    found, notices = find_calibration(replace(made, model=replace(made.model, revision="tuned")))
    assert not found and "other weights" in notices[0]
    next((home / "calibrations").glob("*.safetensors")).write_bytes(b"rubbish")
    found, notices = find_calibration(made)
    assert not found and "damaged" in notices[0]


def test_held_out_auroc_finds_nothing_in_noise():
    random, attempts = np.random.default_rng(0), []
    for n in range(150):
        # Twin attempts would be a giveaway if one question could straddle a fold.
        states, right = random.normal(size=(2, 100)).astype(np.float32), bool(n % 2)
        reply = Reply("", (0,), (-random.random(),), states, (), Cost())
        attempts += [Attempt(str(n), closed_book, right, reply) for closed_book in (True, False)]
    assert train_prober(attempts).auroc["after"]["states"].value < 0.65


@pytest.mark.parametrize(
    ("questions", "message"),
    [(QUESTIONS[:6], "at least 5"), ([Question("q", "?")], "with answers")],
)
def test_too_little_to_learn_from_is_refused(questions, message):
    with pytest.raises(SkillRagError, match=message):
        calibrate(runtime_of(SAY), [QuestionSet("few", questions, LIBRARY)], Settings())
