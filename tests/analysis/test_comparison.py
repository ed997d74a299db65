import json
from dataclasses import replace

import pytest

from skillrag.analysis.comparison import compare_studies
from skillrag.cli import main
from skillrag.corpus.collection import Collection
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.study.marks import mark_answer
from skillrag.study.running import run_study
from skillrag.trace import Question
from tests import faults
from tests.logs import ROWS, imported
from tests.scripted import LIBRARY, runtime_of, script

QUESTIONS = [Question(f"q{n}", f"Which ferry is boat {n}?", (f"{n}00",)) for n in range(1, 21)]


def study(name, right, questions=QUESTIONS, methods=("single",), collection=LIBRARY, **settings):
    """The boats numbered in `right` get their right answer."""

    def attempt(task):
        number = int(task.rpartition(" ")[2].strip("?"))
        return f"Answer: {number}00" if number in right else "Answer: 7777", 0.99

    runtime = runtime_of(script(attempt))
    runtime.model.info = replace(runtime.model.info, revision=name)
    return run_study(runtime, name, questions, collection, methods, Settings(**settings))


def ids(pairs):
    return [pair.id for pair in pairs]


def test_the_command_names_what_was_fixed_and_broken_and_what_differs(capsys):
    study("a", range(1, 6))
    study("b", range(2, 19), k=5)
    assert main(["compare", "a", "b", "--json"]) == 0
    printed = capsys.readouterr()
    found = json.loads(printed.out)
    assert (found["broken"], found["fixed"]) == (["q1"], [f"q{n}" for n in range(6, 19)])
    assert 0 < found["interval"][0] < found["difference"] == pytest.approx(0.6)
    assert found["setup"].keys() == {"k", "model weights (checksum)"}
    assert found["setup"]["k"] == {"before": 3, "after": 5}
    assert [sum(it[side] for it in found["causes"].values()) for side in ("before", "after")] == [
        15,
        3,
    ]
    assert sum(len(it["questions"]) for it in found["moves"] if it["after"] == "right") == 13
    assert "b is better than a: it fixes 13 and breaks 1 of 20 questions." in printed.err


@pytest.mark.parametrize(("allowed", "status"), [("0.15", 0), ("0.149", 1), ("0", 1)])
def test_the_gate_fails_only_beyond_its_limit_and_still_prints_its_json(capsys, allowed, status):
    study("a", range(1, 11))
    study("b", range(1, 8))
    assert main(["compare", "a", "b", "--max-drop", allowed, "--json"]) == status
    printed = capsys.readouterr()
    assert json.loads(printed.out)["passed"] is (status == 0)
    assert "could be chance" in printed.err
    assert ("fell by 0.15," in printed.err) is (status == 1)
    assert main(["compare", "b", "a", "--max-drop", allowed]) == 0


@pytest.mark.parametrize("allowed", ["5", "5%", "nan"])
def test_a_limit_that_could_never_fail_is_refused(capsys, allowed):
    with pytest.raises(SystemExit):
        main(["compare", "a", "b", "--max-drop", allowed])
    assert "write 5 points as 0.05" in capsys.readouterr().err


def test_the_gate_does_not_pass_what_it_could_not_measure():
    bare = [Question(each.id, each.question) for each in QUESTIONS[:3]]
    unjudged = compare_studies(study("a", [1], bare), study("b", [], bare))
    assert unjudged.difference is None
    assert "No question has a verdict" in unjudged.failure(1)
    stopped = study("c", [1], QUESTIONS[:3])
    stopped.begin(stopped.setup, QUESTIONS)
    assert "has not answered 17" in compare_studies(study("d", [1]), stopped).failure(1)


def test_questions_are_paired_by_wording_and_not_by_row_number():
    numbered = [replace(each, id=str(n)) for n, each in enumerate(QUESTIONS[:4])]
    shuffled = [replace(each, id=str(n)) for n, each in enumerate(QUESTIONS[4:0:-1])]
    found = compare_studies(study("a", [2], numbered), study("b", [3], shuffled))
    assert (ids(found.broken), ids(found.fixed)) == (["1"], ["2"])
    assert found.unpaired() == (["0"], ["0"])
    assert "1 question that only b has" in " ".join(found.notices())
    with pytest.raises(SkillRagError, match="no question in common"):
        compare_studies(found.before.study, study("c", [], [replace(QUESTIONS[9], id="0")]))


def test_a_question_asked_twice_is_paired_by_its_id():
    twice = [replace(QUESTIONS[0], id=id_) for id_ in "xy"]
    other = [replace(QUESTIONS[0], id=id_) for id_ in "yz"]
    found = compare_studies(study("a", [], twice), study("b", [], other))
    assert [(pair.id, pair.after.question.id) for pair in found.pairs] == [("x", "z"), ("y", "y")]


def test_a_study_without_references_is_judged_by_the_others_references_and_marks():
    bare = [Question(each.id, each.question) for each in QUESTIONS[:3]]
    elsewhere = Collection.in_memory("elsewhere", list(LIBRARY.passages))
    before = study("a", [1], [QUESTIONS[0], *bare[1:]])
    mark_answer("library", bare[1].question, "200", True)
    found = compare_studies(before, study("b", [], bare, collection=elsewhere))
    assert [pair.change for pair in found.pairs] == ["broken", "still wrong", "not judged"]
    assert found.broken[0].after.cause
    assert found.difference.n == 2


def test_a_changed_reference_is_not_passed_off_as_a_changed_answer():
    corrected = [replace(QUESTIONS[0], answers=("7777",))]
    found = compare_studies(study("a", [], QUESTIONS[:1]), study("b", [], corrected))
    assert "only the reference or the marks differ" in " ".join(found.notices())


def test_the_shared_method_is_compared_unless_one_is_named(capsys):
    both = study("a", [1], QUESTIONS[:2], ("single", "skill"))
    found = compare_studies(both, study("b", [1], QUESTIONS[:2]))
    assert (found.before.run, found.after.run) == ("single", "single")
    assert main(["compare", "a:single", "a:skill"]) == 0
    assert "a:skill is right as often as a:single" in capsys.readouterr().out


def test_an_export_carries_the_reference_the_verdict_the_cause_and_the_marks(tmp_path, capsys):
    faults.study(tmp_path)
    mark_answer("office", "What does the boiler burn?", "coal", True)
    assert main(["export", "s"]) == 0
    rows = {row["id"]: row for row in map(json.loads, capsys.readouterr().out.splitlines())}
    marked = rows.pop("the gate passed a wrong answer")
    assert (marked["right"], marked["cause"], marked["reference"]) == (True, None, ["peat", "coal"])
    assert marked["marks"] == [{"kind": "answer", "value": "coal", "verdict": True}]
    assert rows.pop("right")["verdict"]["right"] is True
    assert [(it["right"], it["cause"], it["marks"]) for it in rows.values()] == [
        (False, id_, []) for id_ in rows
    ]


def test_recall_names_the_questions_that_it_missed(tmp_path, capsys):
    faults.collection(tmp_path)
    rows = ["id,question,support", "hit,Which flag?,flag", "miss,Time off for a funeral?,leave"]
    (tmp_path / "q.csv").write_text("\n".join(rows))
    assert main(["recall", str(tmp_path / "q.csv"), "--collection", "office", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["missed"] == ["miss"]


def test_imported_studies_are_compared_with_each_other_and_with_our_own(tmp_path, capsys):
    theirs = imported(tmp_path)
    mended = [row | {"answer": "Nine crowns."} if row["id"] == "unused" else row for row in ROWS]
    unreferenced = [{key: row[key] for key in row if key != "reference"} for row in mended]
    found = compare_studies(theirs, imported(tmp_path, unreferenced, name="mended"))
    assert (ids(found.fixed), ids(found.broken), found.difference.n) == (["unused"], [], 4)
    assert "prompt_tokens" not in found.differences

    asked = [Question("1", ROWS[0]["question"])]
    runtime = runtime_of(script(lambda _: ("Answer: Kai Berg", 0.99)))
    run_study(runtime, "ours", asked, LIBRARY, ["single"], Settings(k=5))
    assert main(["compare", "theirs", "ours", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["broken"] == ["right"]
    assert found["setup"]["method"] == {"before": "logged", "after": "single"}
    assert "k" not in found["setup"]
    for command in (["export", "theirs"], ["report", "theirs", "--html", f"{tmp_path}/r.html"]):
        assert main(command) == 0
        assert "in the prompt but not used" in capsys.readouterr().out
