import shutil
from dataclasses import replace

import pytest

from skillrag.corpus.collection import Collection
from skillrag.diagnosis import causes
from skillrag.diagnosis.breakdown import breakdown
from skillrag.diagnosis.causes import LOOP_CAUSES, cause_of
from skillrag.grading.judgement import Judgement
from skillrag.grading.verdicts import judge
from skillrag.settings import Settings
from skillrag.study.marks import mark_answer, mark_support
from skillrag.study.store import Study
from skillrag.trace import Passage, Question
from tests import faults
from tests.faults import QUESTIONS, study_causes
from tests.scripted import LIBRARY, run, runtime_of, script

EACH_ITS_OWN = {name: name for name in LOOP_CAUSES}


def names(study):
    return {id_: cause.name for id_, cause in study_causes(study).items()}


def wrong(task):
    return "Answer: zzz", 0.2


@pytest.mark.parametrize("unknown", [{}, {"support": ()}], ids=["both", "answer alone"])
def test_each_planted_cause_is_found(tmp_path, unknown):
    study = faults.study(tmp_path, [replace(each, **unknown) for each in QUESTIONS.values()])
    assert names(study) == EACH_ITS_OWN
    found = study_causes(study)
    assert not any(cause.provisional for cause in found.values())
    assert "at rank 7" in found[causes.BELOW_CUT].evidence
    assert found[causes.BELOW_CUT].passages == ("parking",)
    assert "0.41 was under the threshold of 0.88" in found[causes.GATE_REJECTED].evidence
    assert "lost the answer" in found[causes.DROPPED].evidence
    assert len(found[causes.SPLIT].passages) == 2


def test_causes_from_support_alone_need_the_answer_marked_wrong(tmp_path):
    study = faults.study(tmp_path, [replace(each, answers=()) for each in QUESTIONS.values()])
    assert names(study) == {}
    for name in LOOP_CAUSES:
        trace = study.trace(name, "skill")
        mark_answer("office", trace.question, trace.answer, False)
    assert names(study) == EACH_ITS_OWN | {causes.GATE_REJECTED: causes.NOT_USED}
    mark_answer("office", QUESTIONS[causes.GATE_REJECTED].question, "teal", True)
    assert names(study) == EACH_ITS_OWN


@pytest.mark.parametrize("gone", [True, False], ids=["gone", "changed"])
def test_the_trace_alone_serves_once_the_collection_differs(tmp_path, home, gone):
    study = faults.study(tmp_path)
    if gone:
        shutil.rmtree(home / "collections")
    else:
        faults.collection(tmp_path, faults.PASSAGES[:1])
    only_it_could_tell = (causes.NOT_IN_COLLECTION, causes.SPLIT)
    assert names(study) == EACH_ITS_OWN | dict.fromkeys(only_it_could_tell, causes.NEVER_RETRIEVED)
    assert "changed or gone" in breakdown(study).notice


def test_a_wrong_mark_alone_gives_a_provisional_cause_that_support_settles(tmp_path):
    question = replace(QUESTIONS[causes.NOT_USED], answers=(), support=())
    study = faults.study(tmp_path, [question])
    mark_answer("office", question.question, "zzz", False)
    (cause,) = study_causes(study).values()
    assert cause.provisional
    assert "This is a guess" in cause.evidence and "Mark the support" in cause.evidence
    mark_support("office", question.question, "locker", True)
    (cause,) = study_causes(study).values()
    assert (cause.name, cause.provisional) == (causes.NOT_USED, False)


@pytest.mark.parametrize("support", [(), ("a",), ("b",), ("The deposit is forty crowns",)])
@pytest.mark.parametrize(
    ("asked", "name"), [("Deposit?", causes.SPLIT), ("Down payment?", causes.NEVER_RETRIEVED)]
)
def test_an_answer_across_two_chunks_is_split_only_if_one_was_retrieved(support, asked, name):
    chunks = [Passage("a", "Rule", "The deposit is forty"), Passage("b", "Rule", "crowns in cash.")]
    collection = Collection.in_memory("c", chunks)
    *_, end = runtime_of(script(wrong)).ask(asked, collection, "single", Settings())
    (question,) = collection.resolved([Question("1", asked, ("forty crowns",), support)])
    cause = cause_of(end.trace, question, collection)
    assert (cause.name, sorted(cause.passages)) == (name, ["a", "b"])


def test_the_next_row_of_a_table_is_not_a_split():
    rows = [
        Passage("a", "Prices", "Kettle: 20", source="prices.csv, row 2"),
        Passage("b", "Prices", "Teapot: 35", source="prices.csv, row 3"),
    ]
    collection = Collection.in_memory("c", rows)
    *_, end = runtime_of(script(wrong)).ask("Kettle?", collection, "single", Settings())
    cause = cause_of(end.trace, Question("1", "Kettle?", ("35",)), collection)
    assert cause.name == causes.NEVER_RETRIEVED


def test_support_pushed_out_of_a_full_prompt():
    plan = " it\n1. Which boat is a ferry?\n2. Who was raised in Tromso?\n3. Is leave long?"
    say = script(wrong, route=["decompose"], plan=plan)
    trace = run(say, "What does Band C cost?", k=1, rounds=2, router="prompt")
    lost = trace.rounds[-1].dropped[0].id
    cause = cause_of(trace, Question("1", trace.question, ("yes",), (lost, "lind")), LIBRARY)
    assert (cause.name, cause.passages) == (causes.DROPPED, (lost,))
    assert "2 passages at most" in cause.evidence


def test_an_unanswerable_question_fails_only_by_being_answered():
    question = Question("1", "Who owns the ferry?", kind="unanswerable")
    assert cause_of(run(script(wrong), question.question), question, LIBRARY) is None
    sure = run(script(lambda task: ("Answer: Oda", 0.99)), question.question)
    assert cause_of(sure, question, LIBRARY).name == causes.GATE_PASSED


@pytest.mark.parametrize("answer", ["yes", "Red Ferry"])
def test_an_answer_that_any_passage_might_hold_points_at_none(answer):
    trace = run(script(wrong), "Is Red Ferry a film?")
    assert cause_of(trace, Question("1", trace.question, (answer,)), LIBRARY).provisional


def test_a_run_that_declined_with_a_right_guess_was_rejected_by_the_gate():
    trace = run(script(lambda task: ("Answer: Tromso", 0.4)), "Where was Oda Lind raised?")
    assert (trace.outcome, trace.answer) == ("abstained", "Tromso")
    cause = cause_of(trace, Question("1", trace.question, ("Tromso",)), LIBRARY)
    assert cause.name == causes.GATE_REJECTED


def test_a_right_attempt_that_the_gate_accepted_was_not_rejected():
    """A fork goes on past an accepted attempt."""
    text = "Where was Oda Lind raised?"
    accepted = run(script(lambda task: ("Answer: Tromso", 0.99)), text, "single")
    later = run(script(wrong), text, "single")
    forked = replace(later, rounds=accepted.rounds + later.rounds)
    assert cause_of(forked, Question("1", text, ("Tromso",)), LIBRARY).name == causes.NOT_USED


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("none", causes.NEVER_RETRIEVED),
        ("single", causes.NOT_USED),
        ("probing", causes.NOT_USED),
        ("skill", causes.GAVE_UP),
    ],
)
def test_only_a_router_gives_up(method, name):
    trace = run(script(wrong), "Is Red Ferry a film?", method)
    assert cause_of(trace, Question("1", trace.question, ("yes",)), LIBRARY).name == name


def test_an_attempt_that_the_judge_cannot_tell_makes_the_cause_a_guess(monkeypatch):
    unsure = Judgement(None, 0.5, "Hard to say.", "cannot tell")
    monkeypatch.setattr(causes, "judgement", lambda *_: unsure)
    trace = run(script(wrong), "Where was Oda Lind raised?")
    cause = cause_of(trace, Question("1", trace.question, ("Tromso",), ("lind",)), LIBRARY)
    assert cause.provisional
    assert "the judge cannot tell" in cause.evidence


def test_a_tie_has_no_commonest_cause(tmp_path):
    extra = replace(QUESTIONS[causes.NOT_USED], id="again")
    found = breakdown(faults.study(tmp_path, [*QUESTIONS.values(), extra]))
    assert found.commonest() == causes.NOT_USED
    assert replace(found, graded=found.graded[:-1]).commonest() is None


def test_every_wrong_answer_of_the_shipped_study_has_one_cause():
    found = breakdown(Study.open("starter"))
    assert sum(found.counts().values()) == len(found.judged(False)) > 0
    held_a_right_attempt = [
        each
        for each in found.judged(False)
        if any(judge(round_.answer, each.question) for round_ in each.trace.rounds)
    ]
    assert found.caused_by(causes.GATE_REJECTED) == held_a_right_attempt
    assert any(judge(each.trace.answer, each.question) for each in held_a_right_attempt)


def test_a_confidence_just_under_the_threshold_is_not_rounded_up_to_it(tmp_path, monkeypatch):
    monkeypatch.setattr(
        faults, "attempt", lambda it: ("Answer: teal", 0.879 if "teal" in it else 0.1)
    )
    (cause,) = study_causes(faults.study(tmp_path, [QUESTIONS[causes.GATE_REJECTED]])).values()
    assert "0.87 was under the threshold of 0.88" in cause.evidence
