import json
from dataclasses import replace

import pytest

from skillrag.cli import main
from skillrag.diagnosis import causes
from skillrag.grading.refusals import REFUSAL
from skillrag.trace import Question
from tests import faults
from tests.planted import without_umap


@pytest.fixture
def json_of(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_causes_gives_the_breakdown_the_questions_and_advice(tmp_path, json_of, capsys):
    faults.study(tmp_path)
    result = json_of("causes", "s")
    assert (result["right"], result["wrong"], result["unjudged"]) == (1, 9, [])
    assert {name: each["questions"][0]["id"] for name, each in result["causes"].items()} == {
        name: name for name in causes.LOOP_CAUSES
    }
    assert result["advice"][0]["change"] == "Raise k from 2 to 7"
    assert main(["causes", "s"]) == 0
    printed = capsys.readouterr().out
    assert "Where is parking? -> zzz" in printed
    assert "hold the support for 2 of these 4" in printed


def test_causes_and_report_agree_on_how_many_are_right(tmp_path, json_of, monkeypatch):
    without_umap(monkeypatch)
    unanswerable = Question("none", "Who owns the moon?", kind="unanswerable")
    guessed_right = Question("guess", "Which word?", ("zzz",))
    questions = [*faults.QUESTIONS.values(), unanswerable, guessed_right, Question("x", "Why?")]
    faults.study(tmp_path, questions)
    found, reported = json_of("causes", "s"), json_of("report", "s")["verdicts"]["skill"]
    assert (found["right"], found["wrong"], len(found["unjudged"])) == (2, 10, 1)
    assert (reported["right"], reported["wrong"], reported["unjudged"]) == (2, 10, 1)


def test_marks_turn_an_unjudged_answer_into_a_cause(tmp_path, json_of):
    question = replace(faults.QUESTIONS[causes.BELOW_CUT], id="7", answers=(), support=())
    faults.study(tmp_path, [question])
    assert json_of("causes", "s")["unjudged"] == ["7"]
    json_of("mark", "7", "--study", "s", "--wrong")
    marks = json_of("mark", question.question, "--collection", "office", "--support", "parking")
    assert [(each["value"], each["verdict"]) for each in marks] == [
        (REFUSAL, False),
        ("parking", True),
    ]
    assert json_of("mark", "--collection", "office") == marks
    assert json_of("causes", "s")["causes"][causes.BELOW_CUT]["count"] == 1
    assert json_of("mark", "7", "--study", "s", "--clear") == []


def test_the_suggested_mark_is_for_the_method_on_show(tmp_path, json_of, capsys):
    question = replace(faults.QUESTIONS[causes.BELOW_CUT], id="ID", answers=(), support=())
    faults.study(tmp_path, [question], methods=("single",))
    assert main(["causes", "s"]) == 0
    suggested = capsys.readouterr().out.partition("with: skillrag ")[2].partition(" (or")[0]
    assert [each["value"] for each in json_of(*suggested.split())] == [REFUSAL]


def test_marking_a_run_that_declined_marks_the_refusal_and_never_the_guess(tmp_path, json_of):
    faults.study(tmp_path, [replace(faults.QUESTIONS[causes.NOT_USED], id="7", answers=())])
    (mark,) = json_of("mark", "7", "--study", "s", "--right")
    assert (mark["value"], mark["verdict"]) == (REFUSAL, True)
    assert json_of("causes", "s")["right"] == 1


def test_chunks_lists_files_and_pages_through_one(tmp_path, json_of):
    faults.collection(tmp_path)
    assert {"file": "returns.md", "chunks": 2} in json_of("chunks", "--collection", "office")
    (second,) = json_of("chunks", "returns.md", "--collection", "office", "--start", "2")
    assert "Seals must be unbroken" in second["text"]
    assert second["source"].startswith("returns.md")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("causes nope", "Unknown study"),
        ("mark Who? --right", "Give the answer"),
        ("mark --right x", "Name the question"),
        ("mark Who? --right x --support nope", "has no passage 'nope'"),
        ("mark Who? --right x --collection nope", "no collection named"),
        ("mark nope --study starter --wrong", "has no question"),
        ("chunks nope.md", "has no file"),
    ],
)
def test_bad_input_is_named_and_marks_nothing(arguments, message, capsys, json_of):
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert json_of("mark") == []
