import json
from dataclasses import asdict, replace

import pytest

from skillrag.analysis.report import study_report
from skillrag.analysis.separability.planted import planted_result
from skillrag.calibration.planted_study import PLANTED, condition_of, run_planted_study
from skillrag.cli import main
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.study.store import Study
from skillrag.trace import Question
from tests.planted import noticing_model, planted_study, shelves, without_umap


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    without_umap(monkeypatch)


def plant(runtime, name="p", count=24, **options):
    collection, questions = shelves()
    return run_planted_study(runtime, name, questions[:count], collection, Settings(), **options)


def test_states_that_follow_the_evidence_are_found_also_on_an_unseen_source():
    report = study_report(plant(noticing_model()))
    found = report["planted"]
    assert found["classes"] == {"enough": 20, "none": 20, "partial": 20}
    assert (found["turn"], found["p"], len(found["layers"])) == ("check", 0.001, 2)
    assert found["score"] > 2 / 3
    assert found["shuffled"] == pytest.approx(1 / 3, abs=0.02)
    assert found["text_only"] == max(
        found[name] for name in ("overlap_only", "reply_only", "circumstances_only", "together")
    )
    assert found["attempt"]["p"] > 0.05
    assert found["all_or_none"]["classes"] == {"enough": 24, "none": 24}
    assert {name: it["score"]["n"] for name, it in found["unseen"].items()} == found["sources"]
    assert found["sources"] == {"north": 12, "south": 8}
    assert all(it["score"]["value"] > 0.6 for it in found["unseen"].values())
    assert [each["target"] for each in report["claim"]["findings"]] == ["planted"]
    assert report["purity"]["evidence"] > 0.3


def test_noise_is_not_found():
    noise = planted_result([plant(noticing_model(knows=False))])
    assert (noise.holds, noise.p > 0.05) == (False, True)
    assert all(it.score.value < 0.55 for it in noise.unseen.values())


def test_a_reply_that_gives_the_condition_away_is_a_control():
    found = planted_result([plant(noticing_model(tells=True))])
    assert (found.p, found.holds, found.text_only, found.reply_only) == (0.001, False, 1, 1)
    assert {name: it.value for name, it in found.right.items()} == {
        "none": 0,
        "partial": 0,
        "enough": 1,
    }


def test_few_questions_with_a_part_give_two_conditions_and_fewer_give_no_score():
    assert planted_result([plant(noticing_model(), count=4)]).score is None
    found = planted_result([plant(noticing_model(), count=12)])
    assert (found.classes, found.all_or_none) == ({"enough": 12, "none": 12}, None)


def test_a_stopped_experiment_resumes_and_checks_even_where_the_prompts_do_not():
    first, second = (noticing_model() for _ in range(2))
    assert first.prompts.check is None
    stopped = plant(first, stopped=lambda: len(Study.open("p").finished()) >= 3)
    assert len(stopped.finished()) == 3
    study = plant(second)
    asked = [*first.model.requests, *second.model.requests]
    assert not any("lamp0?" in repr(request) for request in second.model.requests)
    assert len({request for request in asked if request.options}) == 20 * 3 + 4 * 2
    for question in study.questions():
        rounds = study.trace(question.id, PLANTED, states=True).rounds
        assert [*map(condition_of, rounds)] == [question.evidence_in(it.passages) for it in rounds]
        assert all(len(it.passages) == 3 and it.check_states is not None for it in rounds)


def test_an_ordinary_study_is_left_alone_and_unplantable_questions_are_refused():
    planted_study("s", 2, runs=("skill",))
    with pytest.raises(SkillRagError, match="not a planted one"):
        plant(noticing_model(), "s")
    lost = [Question("q", "Which lamp?", ("x",), ("absent",))]
    with pytest.raises(SkillRagError, match="No question can be planted in 'shelves'"):
        run_planted_study(noticing_model(), "p", lost, shelves()[0], Settings())


def test_the_command_plants_names_what_it_left_out_and_is_reported(tmp_path, monkeypatch, capsys):
    def command(*words):
        capsys.readouterr()
        code, printed = main([*map(str, words), "--json"]), capsys.readouterr()
        return printed.err if code else json.loads(printed.out)

    def write(name, rows):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        return tmp_path / name

    collection, questions = shelves(8)
    passages = [{"id": it.id, "title": it.title, "text": it.text} for it in collection.passages]
    command("index", write("passages.jsonl", passages), "--name", "shelves")
    rows = [asdict(each) for each in [*questions, replace(questions[0], id="bare", support=())]]
    rows = [{key: row[key] for key in ("id", "question", "answers", "support")} for row in rows]
    flags = ("--name", "p", "--collection", "shelves")
    monkeypatch.setattr("skillrag.loop.runtime.Runtime.load", lambda *_, **__: pytest.fail())
    assert "nothing to plant" in command("plant", write("bare.jsonl", rows[-1:]), *flags)

    monkeypatch.setattr("skillrag.loop.runtime.Runtime.load", lambda *_, **__: noticing_model())
    done = command("plant", write("questions.jsonl", rows), *flags)
    assert done == {"study": "p", "questions": 8, "skipped": ["bare"]}
    assert main(["report", "p"]) == 0
    assert "Planted evidence, while checking" in capsys.readouterr().out
    found = command("report", "p")["planted"]
    assert all(0 < found[name] <= 1 for name in ("score", "shuffled", "text_only", "p"))
    assert (found["sources"], found["unseen"]) == ({"shelves": 8}, {})
