from dataclasses import replace

import numpy as np
import pytest

from skillrag.calibration.attempts import Attempt
from skillrag.calibration.calibrate import calibrate, starter_set
from skillrag.calibration.examples import Examples, collect_retrieved
from skillrag.calibration.plan import QuestionSet
from skillrag.calibration.prober import train_prober
from skillrag.calibration.router import Case, hidden_support_cases, train_router
from skillrag.calibration.routing_labels import LabelledFailure
from skillrag.errors import SkillRagError
from skillrag.loop.calibration import find_calibration
from skillrag.loop.prompts.v1 import PROMPTS
from skillrag.model.requests import Reply
from skillrag.settings import Settings
from skillrag.study.batch import run_batch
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
    assert not any(card.heads["states"].weights[2:])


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


def starter_script(route):
    """Each kind of starter question is answered right only after the skill meant for it."""
    questions = starter_set().questions
    skill_for = {"reworded": "rewrite", "multihop": "decompose", "detail": "focus"}
    working_on = {}

    def say(request):
        turns = [message.content.rpartition("Question: ")[2] for message in request.messages]
        asked = next((q for q in questions if q.question in turns), None)
        if asked is None:
            return "Step.\nAnswer: kettle"
        if request.options:
            return route or skill_for.get(asked.kind, "exit")
        for skill, (opening, reply) in REPLIES.items():
            if request.opening == opening and (opening or request == PROMPTS.plan(asked.question)):
                working_on[asked] = skill
                return reply
        if asked.kind == "known" or working_on.get(asked, "") == skill_for.get(asked.kind):
            return f"Answer: {asked.answers[0]}", 0.9
        return "Answer: zzz"

    return say


REPLIES = {
    "rewrite": ("Formal terms:", "kettle warranty"),
    "decompose": ("", "Find first: the kettle\n1. Who made #1?"),
    "focus": ("Known:", "It.\nMissing: firmware update"),
}


def test_the_trained_router_learns_what_fixed_each_failure_and_beats_a_collapsed_one():
    card = calibrate(runtime_of(starter_script("decompose")), [starter_set()], Settings()).card
    fixed = {name: estimate.value for name, estimate in card.routing.fixed.items()}
    assert card.router == "trained"
    assert fixed["prompt router"] == fixed["always decompose"] < fixed["trained router"]
    assert fixed["at random"] < fixed["trained router"] < fixed["best possible"]
    assert card.routing.regret["trained"].value == pytest.approx(
        fixed["best possible"] - fixed["trained router"]
    )
    assert card.auroc["after_skills"]["full"].value > 0.8


def test_a_prompt_router_that_does_better_is_kept():
    card = calibrate(runtime_of(starter_script(None)), [starter_set()], Settings()).card
    assert card.router == "prompt"
    assert card.routing.exits["prompt"]["unanswerable"].value == 1


def test_with_too_few_fixes_to_learn_from_the_router_in_use_stays():
    runtime = runtime_of(SAY)
    before = runtime.trained_router
    card = calibrate(runtime, SETS, Settings()).card
    assert (card.trained_router, card.routing.fixed["best possible"].value) == (before, 0)


def test_hiding_support_makes_an_exit_case_only_if_no_other_passage_has_the_answer():
    questions = [
        Question("a", "Where was Oda Lind raised?", ("Tromso",), ("lind",)),
        Question("b", "Who directed Red Ferry, and who is Oda?", ("Oda Lind",), ("fees",)),
    ]
    (case,) = hidden_support_cases(questions, LIBRARY, Settings())
    assert (case.failure.question, case.failure.labels) == (questions[0].question, ("exit",))
    assert case.signals["question words that no passage has"] > 0


def test_a_failure_is_labelled_by_its_fix_and_else_by_the_support_gained():
    assert LabelledFailure("?", False, ("focus",), ("rewrite",)).labels == ("focus",)
    assert LabelledFailure("?", False, (), ("rewrite",)).labels == ("rewrite",)
    assert LabelledFailure("?", False).labels == ()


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
        attempts += [Attempt(str(n), stage, right, reply) for stage in ("before", "after")]
    assert train_prober(attempts).auroc["after"]["states"].value < 0.65


def test_the_one_layer_that_knows_outweighs_those_that_do_not():
    random, attempts = np.random.default_rng(0), []
    for n in range(200):
        states, right = random.normal(size=(6, 100)).astype(np.float32), bool(n % 2)
        states[2] += 0.25 * right
        reply = Reply("", (0,), (-random.random(),), states, (), Cost())
        attempts += [Attempt(str(n), "after", right, reply)]
    auroc = train_prober(attempts).auroc["after"]
    assert auroc["full"].value > auroc["states"].value + 0.03


@pytest.mark.parametrize(
    ("questions", "message"),
    [(QUESTIONS[:6], "at least 5"), ([Question("q", "?")], "with answers")],
)
def test_too_little_to_learn_from_is_refused(questions, message):
    with pytest.raises(SkillRagError, match=message):
        calibrate(runtime_of(SAY), [QuestionSet("few", questions, LIBRARY)], Settings())


def test_exit_is_held_back_where_its_signal_is_weak_and_its_cases_are_many():
    chance, repairs = np.random.default_rng(0), ("rewrite", "decompose", "focus")
    cases = [
        Case(LabelledFailure(str(n), False, (repairs[n % 3],)), {"lack": chance.normal()})
        for n in range(60)
    ]
    cases += [Case(LabelledFailure(f"u{n}", True), {"lack": chance.normal(1.5)}) for n in range(90)]
    router, held_out = train_router(cases)
    assert held_out[:60].count("exit") <= 3
    assert held_out[60:].count("exit") > 20
    assert router.first_choice({"lack": 0.7}) != "exit" == router.first_choice({"lack": 3})


@pytest.mark.parametrize(
    ("answer", "known", "labels"),
    [
        ("seven years", ("7 years",), [True, True]),
        ("17 years", ("7 years",), [False, False]),
        ("7 or 8", ("7",), []),
        ("not stated", (), [False, False]),
    ],
)
def test_the_judge_labels_attempts_and_those_it_cannot_tell_are_left_out(answer, known, labels):
    runtime = runtime_of(script(lambda task: (f"Answer: {answer}", 0.5)))
    into = Examples(
        Question("1", "How old is the ferry?", known, kind=None if known else "unanswerable")
    )
    program = collect_retrieved(runtime.pipeline(LIBRARY, Settings()), into, try_skills=False)
    list(run_batch(runtime.model, [(into.question, program)], lambda: False, lambda ended: None))
    assert [attempt.right for attempt in into.attempts] == labels
