import re
from dataclasses import replace

import pytest

from skillrag.loop.explaining import explain
from skillrag.trace import Evidence
from tests.scripted import run, script

QUESTION = "Tell me where the director of Red Ferry went to college."
ENOUGH, PARTIAL, NONE = Evidence(0.8, 0.1, 0.1), Evidence(0.2, 0.7, 0.1), Evidence(0.2, 0.1, 0.7)


def failed(question, answer):
    return run(script(lambda _: f"Answer: {answer}"), question, "single", k=1).rounds[0]


@pytest.mark.parametrize(
    ("answer", "evidence", "sentence"),
    [
        ("Oslo", None, "but not “director” or “college”, and the answer “Oslo” is not stated"),
        ("Oda Lind", None, "the answer “Oda Lind”, taken from “Red Ferry”, may not be"),
        ("Oda Lind", PARTIAL, "mention “Red Ferry” but not “director” or “college”, and probably"),
        ("Oda Lind", NONE, "probably hold little or none of what the question needs."),
        ("Oslo", ENOUGH, "probably hold what is needed, but the answer “Oslo” is not stated"),
        ("Oslo", Evidence(0.6, 0.3, 0.1), "The passages may hold what is needed, but"),
        ("I don't know", ENOUGH, "but the model gave no answer."),
    ],
)
def test_the_sentence_names_what_the_passages_have_and_lack(answer, evidence, sentence):
    assert sentence in explain(QUESTION, replace(failed(QUESTION, answer), evidence=evidence))


def test_a_word_is_called_missing_only_if_no_passage_has_it_in_any_form():
    question = "Who directs Red Ferry's films?"
    assert explain(question, failed(question, "Per")).startswith(
        "The passages mention “Red Ferry” and “directs”, but the answer"
    )


@pytest.mark.parametrize(
    ("question", "lacking"),
    [
        ("Is Red Ferry like Gone With The Wind?", "“Gone With The Wind”"),
        ("Is Red Ferry by Karl I Of Austria?", "“Karl I Of Austria”"),
        ("Red Ferry is by Zed. Is Ulla in it?", "“Zed” or “Ulla”"),
    ],
)
def test_a_title_is_quoted_whole(question, lacking):
    assert f"but not {lacking}" in explain(question, failed(question, "Per"))


def test_filler_words_are_never_called_missing():
    question = "Apparently somebody, not myself, really sank Red Ferry?"
    assert "but not “sank”, and" in explain(question, failed(question, "Per"))


@pytest.mark.parametrize("opening", ["Remind me in which year", "Specify the number of times"])
def test_the_kind_of_answer_is_never_called_missing(opening):
    question = f"{opening} Red Ferry sank again."
    assert not re.search(
        "Remind|year|Specify|number|again", explain(question, failed(question, "Per"))
    )


def test_a_search_that_found_nothing_is_not_blamed_on_the_passages():
    assert explain("Zzz?", failed("Zzz?", "no")).startswith("No passage matched")
