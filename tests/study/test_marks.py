import sqlite3
from contextlib import closing

import pytest

from skillrag.analysis.metrics import measure
from skillrag.errors import SkillRagError
from skillrag.grading.verdicts import judge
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
        (("library", "Who?", "a" * 2001, False), "the limit is 2,000"),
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
