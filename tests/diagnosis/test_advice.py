from dataclasses import replace

import numpy as np
import pytest

from skillrag.cli.arguments import settings_from
from skillrag.cli.commands import parser
from skillrag.corpus.store import open_collection
from skillrag.diagnosis import causes
from skillrag.diagnosis.advice import advise
from skillrag.diagnosis.breakdown import breakdown
from skillrag.errors import SkillRagError
from skillrag.retrieval import encoders
from skillrag.settings import Settings
from skillrag.study.running import run_study
from tests import faults
from tests.logs import imported
from tests.scripted import runtime_of, script


def advice_on(study, **options):
    return {each.change: each for each in advise(breakdown(study), **options)}


def rerun(study, **changes):
    """The causes after following a piece of advice, by question."""
    settings, runtime = replace(faults.SETTINGS, **changes), runtime_of(script(faults.attempt))
    office = open_collection("office")
    again = run_study(runtime, "again", study.questions(), office, ["skill"], settings)
    return {id_: cause.name for id_, cause in faults.study_causes(again).items()}


def test_a_larger_k_does_what_was_measured(tmp_path):
    study = faults.study(tmp_path)
    advice = advice_on(study)["Raise k from 2 to 7"]
    assert advice.helped == (causes.BELOW_CUT, causes.GAVE_UP)
    assert "2 of these 4" in advice.finding
    assert (advice.share.value, advice.share.n) == (0.5, 4)
    after = rerun(study, k=7)
    assert {after[id_] for id_ in advice.helped} == {causes.NOT_USED}


def test_longer_passages_do_what_was_measured(tmp_path):
    study = faults.study(tmp_path)
    assert advice_on(study)["Raise the tokens per passage from 30 to 50"].helped == (
        causes.DROPPED,
    )
    assert rerun(study, passage_tokens=50)[causes.DROPPED] == causes.NOT_USED


def test_a_threshold_is_judged_by_the_recorded_confidences(tmp_path):
    advice = advice_on(faults.study(tmp_path))
    stricter = advice["Accept less: set the threshold to 0.93"]
    assert (stricter.helped, stricter.harmed) == ((causes.GATE_PASSED,), ())
    # The wrong closed-book attempt was surer than the right one, so no threshold can help.
    (looser,) = [each for change, each in advice.items() if change.startswith("Accept more")]
    assert not looser.worthwhile


def test_a_lower_threshold_that_helps(tmp_path):
    def attempt(task):
        if "peat" in task:
            return "Answer: zzz", 0.7
        return ("Answer: teal", 0.605) if "teal" in task else ("Answer: zzz", 0.1)

    question, office = faults.QUESTIONS[causes.GATE_REJECTED], faults.collection(tmp_path)
    runtime = runtime_of(script(attempt, route=["rewrite"], rewrite="boiler"))
    study = run_study(runtime, "s", [question], office, ["skill"], faults.SETTINGS)
    assert advice_on(study)["Accept more: set the threshold to 0.60"].helped == (question.id,)
    settings = replace(faults.SETTINGS, threshold=0.6)
    again = run_study(runtime, "again", [question], office, ["skill"], settings)
    assert again.trace(question.id, "skill").answer == "teal"


def test_a_lower_and_a_higher_threshold_are_never_both_advised(tmp_path):
    def attempt(task):
        if "flag" not in task.rpartition("Question: ")[2]:
            return faults.attempt(task)
        return ("Answer: teal", 0.605) if "teal" in task else ("Answer: zzz", 0.1)

    office = faults.collection(tmp_path)
    runtime = runtime_of(script(attempt, route=["rewrite"], rewrite="bereavement"))

    def advised(name, *ids):
        questions = [faults.QUESTIONS[it] for it in (*ids, "right")]
        study = run_study(runtime, name, questions, office, ["skill"], faults.SETTINGS)
        changes = [it.change for it in advice_on(study).values() if it.worthwhile]
        return [change.partition(":")[0] for change in changes if "threshold" in change]

    assert advised("strict", causes.GATE_REJECTED) == ["Accept more"]
    assert advised("lax", causes.GATE_PASSED) == ["Accept less"]
    assert advised("both", causes.GATE_REJECTED, causes.GATE_PASSED) == ["Accept more"]


def test_another_method_that_also_declines_is_no_help(tmp_path):
    advice = advice_on(faults.study(tmp_path, methods=["skill", "single"]))["Use the single method"]
    assert (advice.helped, advice.harmed) == ((), ())
    assert "0 of these 9, and wrong on 0 of the 1" in advice.finding


def test_what_was_not_tried_is_counted_among_all_wrong_answers_and_comes_last(tmp_path):
    advice = [each for each in advice_on(faults.study(tmp_path)).values() if each.worthwhile]
    untried = [each for each in advice if not each.tried]
    assert advice[-3:] == untried
    assert {(len(each.helped), each.share.n) for each in untried} == {(1, 9)}


def test_with_no_right_answer_to_compare_neither_gate_nor_model_is_blamed_outright(tmp_path):
    questions = [faults.QUESTIONS[name] for name in (causes.GATE_PASSED, causes.NOT_USED)]
    assert list(advice_on(faults.study(tmp_path, questions))) == [
        "Check these verdicts, then try a stronger model"
    ]


def test_no_advice_rests_on_a_guessed_cause(tmp_path):
    question = replace(faults.QUESTIONS[causes.NOT_USED], answers=("About a tenner",), support=())
    found = breakdown(faults.study(tmp_path, [question]))
    assert found.graded[0].guessed
    assert advise(found) == []
    assert "leaves out 1 answer whose cause is a guess" in found.left_out


def test_added_documents_are_noticed(tmp_path):
    study = faults.study(tmp_path)
    assert not advice_on(study)["Add the missing documents"].tried
    faults.collection(tmp_path, [*faults.PASSAGES, ("mascot", "Mascot", "It is a heron.")])
    advice = advice_on(study)["Run a new study on the collection as it is now"]
    assert advice.helped == (causes.NOT_IN_COLLECTION,)


class Reranker:
    def relevance(self, query, texts):
        return np.array([float("Level four" in text) for text in texts])


def test_encoders_are_tried_only_on_request(tmp_path, monkeypatch):
    def missing(*_):
        raise SkillRagError("It cannot be downloaded.")

    monkeypatch.setattr(encoders, "encoder", missing)
    monkeypatch.setattr(encoders, "reranker", lambda *_: Reranker())
    study, seen, notices = faults.study(tmp_path), [], []
    assert "Use reranking" not in advice_on(study)
    advice = advice_on(study, encoders=True, report=seen.append, warn=notices.append)
    assert "reranking finds the support for 1 of these 4" in advice["Use reranking"].finding
    assert advice["Use reranking"].helped == (causes.BELOW_CUT,)
    assert any(each.doing == "Trying reranking" and each.total == 5 for each in seen)
    assert notices[0] == "Could not try the dense retriever: It cannot be downloaded."


def test_a_method_that_did_not_run_is_named(tmp_path):
    with pytest.raises(SkillRagError, match="did not run 'wide': choose from skill"):
        breakdown(faults.study(tmp_path), "wide")


def test_the_flags_of_a_piece_of_advice_give_its_settings(tmp_path):
    advice = [each for each in advise(breakdown(faults.study(tmp_path))) if each.settings]
    assert {name for each in advice for name in each.settings} == {
        "k",
        "retriever",
        "passage_tokens",
        "threshold",
    }
    for each in [*advice, advice[0].setting(retriever="hybrid", rerank=True)]:
        arguments = parser().parse_args(["study", "q", "--name", "s", *each.flags.split()])
        assert settings_from(arguments) == Settings(**each.settings)


def test_advice_on_a_log_is_about_their_system_and_none_of_it_can_be_tried_here(tmp_path):
    office = faults.collection(tmp_path)
    asked = {"flag": ("What colour is the flag?", "teal"), "leave": ("Funeral time?", "seven days")}
    rows = [
        {"id": id_, "question": question, "reference": reference, "support": [id_]}
        | {"passages": ["The clock chimes hourly."], "answer": "Nine."}
        for id_, (question, reference) in asked.items()
    ]
    (advice,) = advise(breakdown(imported(tmp_path, rows, office)))
    assert (advice.change, advice.helped) == (
        "Add a keyword search (BM25) beside your retriever",
        ("flag",),
    )
    alone = advise(breakdown(imported(tmp_path, name="alone")))
    assert "Try a stronger model" in [each.change for each in alone]
    assert [each.settings for each in alone if each.settings] == []
