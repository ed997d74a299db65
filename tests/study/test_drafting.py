import json
import re

import pytest

from skillrag.cli import main
from skillrag.corpus.store import index, open_collection
from skillrag.errors import SkillRagError
from skillrag.ingest.questions import read_questions
from skillrag.loop.runtime import Runtime
from skillrag.study.drafting.answers import answer_in
from skillrag.study.drafting.drafter import draft_questions
from skillrag.study.drafting.sentences import Sentence, sampled_sentences, sentences_of
from skillrag.trace import Passage
from tests.drafting import drafting, kettle_manual
from tests.scripted import ScriptedModel, runtime_of


@pytest.fixture
def manual(tmp_path):
    index([kettle_manual(tmp_path)], "manual")
    return open_collection("manual")


def test_the_command_writes_every_kind_and_the_support_outlasts_a_new_chunk_size(
    manual, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(Runtime, "load", lambda *_: runtime_of(drafting()))
    command = ["questions", "--collection", "manual", "-n", "10", "--output", f"{tmp_path}/q.jsonl"]
    assert main([*command, "--json"]) == 0
    rows, questions = json.loads(capsys.readouterr().out), read_questions(tmp_path / "q.jsonl")
    assert [row["question"] for row in rows] == [each.question for each in questions]
    assert {(row["source"], row["written_by"]) for row in rows} == {("model-written", "scripted")}
    sizes = sorted((each.kind, len(each.answers), len(each.support)) for each in questions)
    assert sizes == [
        *[("direct", 1, 1)] * 6,
        *[("reworded", 1, 1)] * 2,
        ("two-passage", 1, 2),
        ("unanswerable", 0, 0),
    ]
    index([], "manual", chunk_size=100, chunk_overlap=0)
    again = open_collection("manual")
    assert again.digest != manual.digest
    for question in again.resolved(questions, pytest.fail):
        text = " ".join(again.passage(id_).text for id_ in question.support)
        assert all(part in text for answer in question.answers for part in answer.split("; "))
    assert main(command) == 1
    assert "may hold your edits" in capsys.readouterr().err


def test_drafting_again_costs_no_generation_and_another_seed_asks_about_other_text(manual):
    first = draft_questions(ScriptedModel(drafting()), manual, 5).questions
    model = ScriptedModel(drafting(), width=1)
    assert draft_questions(model, manual, 5).questions == first
    assert model.requests == []
    assert draft_questions(model, manual, 5, seed=1).questions != first


@pytest.mark.parametrize(
    ("opening", "old", "new", "why"),
    [
        ("Question:", r"the kettle K\d+", "this kettle", "not clear without the passage"),
        ("Question:", r"\?", " in the Quickstart?", "not clear without the passage"),
        ("Question:", r"K\d+", "Varnbox", "about something else"),
        ("Question:", r"\?", ".", "not one short question"),
        ("Answer:", r"\d+", "7", "reading the passage gave another answer"),
        ("Answer:", r"\n", " of sand, tea and oil\n", "reading the passage gave another answer"),
    ],
)
def test_a_draft_that_fails_a_check_is_never_kept(manual, opening, old, new, why):
    def say(request):
        said = drafting()(request)
        return re.sub(old, new, said) if request.opening.endswith(opening) else said

    with pytest.raises(SkillRagError, match=f"drafts failed their checks.*{why}"):
        draft_questions(ScriptedModel(say), manual, 1)


@pytest.mark.parametrize(
    ("chosen", "why"),
    [
        ("white vinegar", None),
        ("lemon juice", "the answer is not in the passage"),
        ("hite vinegar", "the answer is not in the passage"),
        ("kettles", "gives its answer away"),
    ],
)
def test_the_model_chooses_the_answer_where_no_rule_finds_one(tmp_path, chosen, why):
    (tmp_path / "care.txt").write_text("Kettles are cleaned with white vinegar once a month.")
    index([tmp_path / "care.txt"], "care")
    model = ScriptedModel(lambda _: f" {chosen}\nQuestion: What are kettles cleaned with?")
    if why:
        with pytest.raises(SkillRagError, match=why):
            draft_questions(model, open_collection("care"), 1)
    else:
        (drafted,) = draft_questions(model, open_collection("care"), 1).questions
        assert (drafted.question, drafted.answers) == ("What are kettles cleaned with?", (chosen,))


def test_a_harder_kind_that_fails_its_check_is_not_labelled_as_one(manual):
    def say(request):
        if request.opening in ("Reworded:", "Not answered:"):
            kettle = re.search(r"K\d+", request.messages[-1].content)[0]
            return f"What does the kettle {kettle} hold?"
        return drafting()(request)

    drafted = draft_questions(ScriptedModel(say), manual, 5)
    assert sorted(each.kind for each in drafted.questions) == [*["direct"] * 4, "two-passage"]
    assert drafted.rejected["a passage may answer it"] == 6


def test_a_small_collection_gives_what_it_has_and_says_so(manual):
    drafted = draft_questions(ScriptedModel(drafting()), manual, 100)
    assert 20 < len(drafted.questions) < 41
    assert f"wrote {len(drafted.questions)} of the 100 questions" in drafted.summary


def test_a_rewording_that_loses_most_of_the_question_is_not_kept(manual):
    def say(request):
        kettle = re.search(r"K\d+", request.messages[-1].content)[0]
        drifted = f"How large is the machine {kettle}?"
        return drifted if request.opening == "Reworded:" else drafting()(request)

    kinds = {it.kind for it in draft_questions(ScriptedModel(say), manual, 5).questions}
    assert "reworded" not in kinds


def test_plain_facts_are_asked_about_first_and_code_never(manual):
    text = (
        "This is often done by hand, as shown above. Logs are kept in /var/log/wren\nfor a week.\n"
        "```\nRun the Wren server on port 80 now.\n```"
    )
    assert [each.text for each in sentences_of(Passage("p", "Wren", text), manual)] == [
        "Logs are kept in /var/log/wren for a week.",
        "This is often done by hand, as shown above.",
    ]


def test_a_guide_is_asked_about_before_a_reference_or_a_list_of_changes(manual):
    fact = "The reloader watches more files with the --extra-files option."
    guide, *others = (
        sentences_of(Passage("p", title, text), manual)[0].weakness
        for title, text in [
            ("Wren > Reloading", fact),
            ("Wren > Changes > Version 2.1", fact),
            ("Wren > Reloading", f"watch_files(paths)\n{fact}"),
        ]
    )
    assert guide < min(others)


def test_a_plain_fact_is_asked_about_before_a_step_of_a_walk_through(manual):
    fact = "The server empties its old queues every night."
    text = f"We now send the request with send_all() again. {fact}"
    first, _ = sentences_of(Passage("p", "Wren", text), manual)
    assert first.text == fact


def test_an_answer_comes_a_second_time_only_after_all_the_others(tmp_path):
    for n in range(8):
        (tmp_path / f"{n}.md").write_text(f"# Wren\n\nThe code of part{n} is kept on CodeHost.")
    (tmp_path / "logs.md").write_text("# Wren\n\nOld logs are often kept for 30 days.")
    index(sorted(tmp_path.glob("*.md")), "wren")
    answers = [each.answer for each in sampled_sentences(open_collection("wren"), 0)]
    assert answers == ["CodeHost", "30 days", *["CodeHost"] * 7]


@pytest.mark.parametrize(
    ("sentence", "answer"),
    [
        ("To empty a queue, call wren.drain_queue() first.", "wren.drain_queue()"),
        ("Use close_all() to stop what open_port() began.", "close_all()"),
        ("A slow server is given up on with the patience parameter.", "patience"),
        ("Old snapshots are kept for 30 days.", "30 days"),
        ("The probe passed the moon on 14 July 2015.", "14 July 2015"),
        ("The hall was designed by Inès Marchetti.", "Inès Marchetti"),
        ("Wren 0.7 introduces queues of its own [2].", ""),
        ("The folders are read by scan_all() and scan_new().", ""),
        ("Queues are kept in memory by Wren.", ""),
        ("Visit http://localhost/hello in a browser.", ""),
    ],
)
def test_the_answer_is_an_identifier_a_quantity_or_a_name_that_is_news(manual, sentence, answer):
    assert answer_in(sentence, "Wren > Use", manual) == answer


def test_the_topic_leaves_out_numbers_and_the_names_of_the_site_and_its_parts(manual):
    passage = Passage("p", "Queues — Wren 2.1 manual > Quickstart > 3.1. Sizes", "")
    assert Sentence(passage, "", "").topic == "Queues > Sizes"
