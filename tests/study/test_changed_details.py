from dataclasses import replace

import pytest

from scripts.measure_observer.near_misses import near_miss
from skillrag.study.logs.alterations import Alterations
from skillrag.study.logs.observing import observe_study
from skillrag.trace import LOGGED, Passage
from tests import logs
from tests.scripted import ScriptedModel

TEXT = (
    "The ferry to Alder opened in 1989, and a bridge followed in 1992. The harbour was planned by "
    "Lind after long debate. Its lamp came from Berg. Dogs are not allowed on the upper deck. "
    "The lower deck is the place for bicycles."
)


def alterations(answer):
    return Alterations("What is known?", [Passage("", "", TEXT)]).of(answer)


@pytest.mark.parametrize(
    ("answer", "said", "stated", "mended"),
    [
        ("The ferry to Alder opened in 1992 [1].", "1992", "1989", "opened in 1989"),
        ("The harbour was planned by Berg after debate.", "Berg", "Lind", "by Lind after debate."),
        ("Dogs are allowed on deck.", "are allowed", "are not allowed", "Dogs are not allowed on"),
        ("The lower deck isn't the place.", "isn't the place", "is the place", "deck is the place"),
    ],
)
def test_a_changed_detail_is_found_with_what_the_passage_has(answer, said, stated, mended):
    found = alterations(f"That is known. {answer}")[0]
    assert (found.claim, found.said, found.stated) == (answer, said, stated)
    assert mended in found.opening + found.mended
    assert found.source in TEXT


@pytest.mark.parametrize(
    "answer", [TEXT, "Yes, the harbour was planned by Lind.", "No, dogs are not allowed on deck."]
)
def test_an_answer_that_keeps_to_the_passage_has_none(answer):
    assert alterations(answer) == []


class Preferring(ScriptedModel):
    """It says Yes to any answer, and would sooner write one year than any other."""

    def __init__(self, year):
        super().__init__(lambda _: "Yes")
        self.year = year

    def _reply(self, request):
        logprob = -0.1 if self.year in (request.forced or self.year) else -15.0
        return replace(super()._reply(request), logprobs=(logprob, -1.0))


@pytest.mark.parametrize(("year", "passes"), [("1989", False), ("1992", True)])
def test_a_detail_counts_only_if_the_observer_prefers_the_passages(tmp_path, year, passes):
    wrong = "The ferry to Alder opened in 1992."
    row = {"id": "a", "question": "When?", "passages": [TEXT], "answer": f"It has a lamp. {wrong}"}
    observe_study(study := logs.imported(tmp_path, [row]), Preferring(year))
    trace = study.trace("a", LOGGED)
    assert trace.rounds[0].verdict.passed is passes
    assert trace.rounds[0].unbacked == (() if passes else (wrong,))
    assert trace.reason.endswith("It says “1992” where a passage says “1989”.") is not passes


def test_a_near_miss_takes_another_of_the_passages_own_numbers():
    answer = "The ferry to Alder opened in 1989."
    assert near_miss("When?", [TEXT], answer, "seed") == ("number", answer.replace("89", "92"))
    assert near_miss("When?", [TEXT], "Nobody remembers 1989 at all.", "seed") is None
