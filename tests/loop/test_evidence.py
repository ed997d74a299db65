import pytest

from skillrag.loop.evidence import drawn_on, on_subject
from skillrag.trace import Passage


def titled(*titles):
    return [Passage(str(n), title, "") for n, title in enumerate(titles)]


@pytest.mark.parametrize(
    ("titles", "chosen"),
    [
        (["Red Ferry (film)", "Ferry", "Boats"], ["0"]),
        (["Boats", "Ferry", "Red Ferry"], ["0", "2"]),
        (["Boats", "Harbours", "Piers", "films > Red Ferry"], ["0", "3"]),
        (["Boats", "Harbours", "Piers", "Red Ferry Two"], ["0", "1", "2"]),
    ],
)
def test_a_step_reads_its_best_hit_and_what_it_names(titles, chosen):
    assert [hit.id for hit in on_subject("Who made Red Ferry?", titled(*titles), 3)] == chosen


def test_a_reply_draws_on_the_passage_with_most_of_its_words_or_on_none():
    passages = titled("Red Ferry", "Oda Lind of Tromso")
    assert drawn_on("Red Ferry is by Oda Lind, from Tromso.", passages) == passages[1:]
    assert drawn_on("No idea.", passages) == []
