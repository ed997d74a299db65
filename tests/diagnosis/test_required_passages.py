"""Causes where the support is a file, has alternatives or is not given."""

import pytest

from skillrag.corpus.collection import Collection
from skillrag.diagnosis import causes
from skillrag.diagnosis.causes import cause_of
from skillrag.settings import Settings
from skillrag.trace import Passage, Question
from tests.scripted import runtime_of, script

PASSAGES = {
    "needs": ("install.md", "The quill library requires Python 3.9+ to run."),
    "wheel": ("install.md", "Wheels are built for Linux."),
    "retry": ("http.md", "A failed download is retried 5 times."),
    "table": ("http.md", "Limits: 5 retries for a failed download, then a pause, and a log line."),
    "pool": ("http.md", "The pool keeps 5 sockets open."),
    "proxy": ("http.md", "Set quill_proxy to send traffic through a gateway."),
    "agent": ("http.md", "The agent header names the client."),
    "faq": ("faq.md", "Which colour is the logo? The logo is teal."),
    "brand": ("brand.md", "Our mark is printed in teal."),
    **{f"note{n}": ("notes.md", f"Floor {n} has 5 desks.") for n in range(6, 10)},
}
RETRIES = "How many times is a failed download retried?"


def cause(asked, answer, support=(), without=(), resolve=True):
    passages = [
        Passage(id_, id_.title(), text, source=file)
        for id_, (file, text) in PASSAGES.items()
        if id_ not in without
    ]
    collection = Collection.in_memory("quill", passages)
    runtime = runtime_of(script(lambda task: ("Answer: zzz", 0.2)))
    *_, end = runtime.ask(asked, collection, "single", Settings(k=1))
    question = Question("1", asked, (answer,), support)
    (question,) = collection.resolved([question]) if resolve else [question]
    return cause_of(end.trace, question, collection)


@pytest.mark.parametrize("answer", ["5", "It makes five further attempts before it stops."])
def test_any_chunk_of_the_file_that_gives_the_answer_will_do(answer):
    found = cause(RETRIES, answer, ("http.md",))
    assert (found.name, found.passages) == (causes.NOT_USED, ("retry",))


def test_a_study_that_stored_one_guessed_chunk_of_the_file_is_put_right():
    found = cause(RETRIES, "5", ("agent",), resolve=False)
    assert (found.name, found.passages) == (causes.NOT_USED, ("retry",))


def test_an_answer_in_a_passage_that_nobody_listed_was_retrieved():
    found = cause("Which colour is the logo?", "teal", ("brand.md",))
    assert (found.name, found.passages) == (causes.NOT_USED, ("faq",))


def test_one_of_several_alternatives_is_enough_but_each_piece_is_needed():
    asked = "Is the logo in colour?"
    assert cause(asked, "yes", ("brand.md OR faq.md",)).name == causes.NOT_USED
    assert cause(asked, "yes", ("brand.md", "faq.md")).name == causes.NEVER_RETRIEVED


@pytest.mark.parametrize(
    ("asked", "answer", "passage"),
    [
        ("Which Python does the quill library need?", "Python 3.9 or newer.", "needs"),
        ("How is traffic sent through a gateway?", "You define the quill_proxy variable.", "proxy"),
    ],
)
def test_a_reference_in_other_words_is_found_until_its_passage_is_removed(asked, answer, passage):
    found = cause(asked, answer)
    assert (found.name, found.passages) == (causes.NOT_USED, (passage,))
    assert cause(asked, answer, without=[passage]).name == causes.NOT_IN_COLLECTION


def test_a_common_answer_on_another_topic_is_no_support_and_leaves_a_guess():
    found = cause(RETRIES, "5", without=["retry", "table"])
    assert (found.name, found.provisional) == (causes.NOT_IN_COLLECTION, True)
    assert "This is a guess." in found.evidence
