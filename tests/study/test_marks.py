import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from skillrag.analysis.metrics import measure
from skillrag.errors import SkillRagError
from skillrag.grading.refusals import REFUSAL
from skillrag.grading.verdicts import declined, ended_right, judge
from skillrag.study import marks
from skillrag.trace import Question
from tests.scripted import run, script

BARE = Question("1", "Who directed Red Ferry?")


def marked(question=BARE, collection="library"):
    return marks.with_marks([question], collection)[0]


def test_a_wrong_mark_judges_that_answer_and_no_other():
    marks.mark_answer("library", " who directed  red ferry ", "Tom Ansby", False)
    assert judge("tom ansby.", marked()) is False
    assert judge("Oda Lind", marked()) is None
    assert judge("Tom Ansby", marked(collection="other")) is None


def test_a_mark_wins_over_the_score_until_it_is_withdrawn():
    known = Question("1", BARE.question, ("Lind",))
    marks.mark_answer("library", known.question, "not Lind", False)
    marks.mark_answer("library", known.question, "Oda", True)
    verdicts = [judge(answer, marked(known)) for answer in ("not Lind", "Oda", "Lind", "Tom")]
    assert verdicts == [False, True, True, False]
    marks.clear_marks("library", known.question)
    assert marked(known) == known


def test_a_later_mark_replaces_an_earlier_one_and_changes_the_version():
    versions = [marks.marks_version("library")]
    for right in (True, False, None):
        marks.mark_answer("library", BARE.question, "A", right)
        assert judge("A", marked()) is right
        versions.append(marks.marks_version("library"))
    assert len(set(versions)) == 4
    assert marks.marked_questions("library") == []


def test_support_is_added_and_overruled():
    marks.mark_support("library", BARE.question, "film", True)
    marks.mark_support("library", BARE.question, "fees", False)
    given = Question("1", BARE.question, support=("fees", "lind"))
    assert marked(given).support == ("lind", "film")
    assert [each.support for each in marks.marked_questions("library")] == [("film",)]


def test_a_right_mark_makes_a_question_answerable():
    marks.mark_answer("library", BARE.question, "Oda", True)
    assert not marked(Question("1", BARE.question, kind="unanswerable")).unanswerable


def test_metrics_count_marked_answers_and_leave_out_the_rest():
    trace = run(script(lambda task: ("Answer: Tom", 0.99)), BARE.question)
    assert not {"acc", "wrong_while_confident"} & set(measure(trace, marked()))
    for right in (False, True):
        marks.mark_answer("library", BARE.question, "Tom", right)
        measures = measure(trace, marked())
        assert (measures["acc"], measures["wrong_while_confident"]) == (right, not right)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("../x", "Who?", "a", True), "cannot name a collection"),
        (("library", " ", "a", True), "question is blank"),
        (("library", "Who?", " ", True), "blank answer"),
        (("library", "Who?", "a" * 50_001, False), "the limit is 50,000"),
    ],
)
def test_bad_marks_are_refused(arguments, message):
    with pytest.raises(SkillRagError, match=message):
        marks.mark_answer(*arguments)
    assert marks.marks_of("library") == []


def test_a_newer_store_is_named(home):
    marks.mark_answer("library", "Who?", "a", True)
    with closing(sqlite3.connect(home / "marks.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(SkillRagError, match="upgrade"):
        marked()


def declining_run():
    trace = run(script(lambda task: ("Answer: Tom", 0.01)), BARE.question)
    assert (trace.answer, declined(trace)) == ("Tom", True)
    return trace


def test_marking_a_run_that_declined_marks_the_refusal_and_not_its_guess():
    trace = declining_run()
    marks.mark_run("library", trace, True)
    assert marks.marks_of("library") == [marks.Mark(BARE.question, "answer", REFUSAL, True)]
    assert (marked().answers, marked().unanswerable) == ((), True)
    assert (ended_right(trace, marked()), judge("Tom", marked())) == (True, False)
    assert [each.unanswerable for each in marks.marked_questions("library")] == [True]
    marks.clear_marks("library", BARE.question)
    assert ended_right(trace, marked()) is None


@pytest.mark.parametrize(
    ("known", "unmarked"),
    [(replace(BARE, answers=("Tom",)), False), (replace(BARE, kind="unanswerable"), True)],
)
def test_a_mark_on_the_refusal_wins_over_the_question_file(known, unmarked):
    trace = declining_run()
    assert ended_right(trace, known) is unmarked
    marks.mark_refusal("library", BARE.question, not unmarked)
    assert ended_right(trace, marked(known)) is not unmarked
    assert judge("I don't know.", marked(known)) is not unmarked


@pytest.mark.parametrize("pair", [("1.5", "15"), ("x == 1", "x != 1"), ("ls -r", "ls -R")])
def test_answers_that_differ_in_a_sign_have_their_own_marks(pair):
    marks.mark_answer("library", BARE.question, pair[0], True)
    marks.mark_answer("library", BARE.question, pair[1], False)
    assert [judge(answer, marked()) for answer in pair] == [True, False]


def test_a_mark_under_the_key_of_version_0_1_0_is_replaced_by_its_own_answer_only(home):
    marks.mark_answer("library", BARE.question, "1.5", True)
    with closing(sqlite3.connect(home / "marks.sqlite")) as connection, connection:
        connection.execute("UPDATE marks SET key = '15'")
    marks.mark_answer("library", BARE.question, "15", False)
    assert len(marks.marks_of("library")) == 2
    marks.mark_answer("library", BARE.question, "1.5", None)
    assert [mark.value for mark in marks.marks_of("library")] == ["15"]


def test_a_passage_marked_as_no_support_leaves_its_alternatives():
    given = replace(BARE, support=("a", "d"), alternatives=(("a", "b", "c"),))
    marks.mark_support("library", BARE.question, "a", False)
    assert set(marked(given).support_groups) == {("b", "c"), ("d",)}
